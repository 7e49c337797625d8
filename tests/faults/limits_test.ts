// Input without end, or nested without end, is refused within a cap on memory and on processor time.
import assert from "node:assert/strict";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { addAgent, exchange, readUntil, requestText, sidecarAt, TOKEN } from "../gate/sidecar.ts";
import { CHECKED } from "../shuttle/fixtures.ts";
import { CRASH, drill, limited, sized } from "./drill.ts";
import { faultBox } from "./fault_box.ts";

/** The runtime sets aside half of this before it starts. Processor time does not grow on a loaded machine. */
const CAPPED = limited("-d 1048576", "-t 20");
const needs = Deno.build.os === "linux";
const LIMIT =
  /limit of|larger than|longer than|more than|deeper than|levels|too (long|deep)|does not end with evidence/;

async function assertRefused(box, args, { why = LIMIT, under = [], ...options } = {}) {
  const { code, stdout, stderr } = await box.run(args, { ...options, under: [...CAPPED, ...under] });
  const said = `${args}: exit ${code}: ${(stdout + stderr).slice(0, 1000)}`;
  assert.ok(code === 1 || code === 2, said);
  assert.doesNotMatch(stdout + stderr, CRASH, said);
  assert.match(stdout + stderr, why, said);
}

async function scene() {
  const box = await faultBox();
  await addAgent(box, "a");
  await defineWorkflow(box.shuttle, { value: CHECKED });
  await box.play("checked", "r");
  return box;
}

/** The verbs that read a file, each with the options that it needs. */
const readersOf = (path) => [
  [`gate action inspect --file ${path}`],
  [`gate test ${path}`],
  [`define ${path}`],
  [`import-run ${path} --agent alice`],
  [`keys register ${path}`],
  [`audit --against ${path}`],
  ["gate mcp-proxy --agent a -- cat", { env: { DEADBOLT_ACTION_GRANTS: path } }],
  ["gate hook --host claude-code --agent a", { under: ["sh", "-c", `exec "$@" <${path}`, "sh"] }],
];

drill("a file without end is refused", async () => {
  await using box = await scene();
  for (const [args, options] of readersOf("/dev/zero")) await assertRefused(box, args, options);
  await assertRefused(box, "gate mcp-proxy --agent a -- cat", { under: ["sh", "-c", `exec "$@" </dev/zero`, "sh"] });
  Deno.symlinkSync("/dev/zero", `${box.dir}/zero.pk8`);
  await assertRefused(box, "keys init zero", { env: { SHUTTLE_KEY_DIR: box.dir } });
}, { needs });

drill("a file that nests without end is refused", async () => {
  await using box = await scene();
  for (const opener of sized(['{"a":'], ['{"a":', "[", '{"a":[', "("])) {
    // Under the smallest limit on size, so that it is the depth that is refused.
    const path = box.file("deep", opener.repeat(32_000 / opener.length));
    for (const [args, options] of readersOf(path)) await assertRefused(box, args, { ...options, why: /./ });
  }
}, { needs });

drill("a line without end in the log or the JSONL file is refused", async () => {
  await using box = await scene();
  // A hole takes no room on the disk, and reads as zeros.
  for (const path of [box.logPath, `${box.home}/gate/deadbolt-events.jsonl`]) Deno.truncateSync(path, 4 * 2 ** 30);
  for (const verb of ["status", "gate status", "audit"]) await assertRefused(box, verb);
}, { needs });

drill("a reply without end from sd or quipu is refused", async () => {
  await using box = await scene();
  for (const stream of [1, 2]) {
    const sd = box.file("sd", `#!/bin/sh\nexec cat /dev/zero >&${stream}\n`);
    Deno.chmodSync(sd, 0o755);
    await assertRefused(box, "reconcile --agent cron", { env: { SHUTTLE_SD: sd } });
  }
  const endless = () => new Response(new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(1 << 20)) }));
  await using quipu = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, endless);
  await assertRefused(box, `export --to http://127.0.0.1:${quipu.addr.port}`);
}, { needs });

drill("the sidecar refuses requests past its limits, and serves on", async () => {
  await using box = await scene();
  const child = box.spawn(["gate", "serve", "--bind", "127.0.0.1:0"], { under: CAPPED });
  const sidecar = sidecarAt((await readUntil(child.stdout, /serve (.+)\n/))[1]);
  const headers = [`X-Deadbolt-Token: ${TOKEN}`];
  for (
    const request of [
      `POST /calls HTTP/1.1\r\n${headers}\r\nContent-Length: ${2 ** 40}\r\n\r\n`,
      `POST /${"x".repeat(1 << 20)}`,
      `POST /calls HTTP/1.1\r\n${"X: y\r\n".repeat(1 << 18)}`,
      requestText("POST", "/calls", { headers, body: `{"arguments":${"[".repeat(15 << 20)}` }),
      requestText("POST", "/admit", { headers, body: " ".repeat(1 << 20) }),
    ]
  ) assert.match(await exchange(sidecar.address, request), /^HTTP\/1.1 (400|413)/);
  assert.equal(await sidecar.admit("a", "x"), "allow");
}, { needs });

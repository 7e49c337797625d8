import assert from "node:assert/strict";
import { VERSION } from "../../version.ts";
import { ROOT, sandbox } from "../sandbox.ts";

const AS_SHUTTLE = { as: "shuttle" };
const live = async (box, flags = "") => JSON.parse(await box.ok(`prime --json ${flags}`.trim(), AS_SHUTTLE)).live;

Deno.test("prime counts what shuttle's first example leaves", async () => {
  await using box = sandbox({ HEDDLE_STORE: "" });
  await box.ok(["define", `${ROOT}/examples/triage.json`]);
  for (const run of ["r1", "r2"]) await box.ok(`start triage ${run} --agent a`);
  box.file(".local/state/shuttle/export-watermark.json", { exported: 3 });
  for (const step of ["claim", "work", "finish"]) await box.ok(`advance r1 --step ${step} --agent a`);
  const { status, summary: { store, keys } } = await live(box);
  assert.deepEqual([status, store.workflows, store.runs, store.open_runs], ["ok", 1, 2, 1]);
  assert.deepEqual([store.records, store.exported_watermark, store.unexported_tail], [6, 3, 3]);
  assert.deepEqual([keys.metadata_candidates, keys.unsafe_files], [1, 0]);
  Deno.chmodSync(`${keys.path}/a.pk8`, 0o644);
  assert.equal((await live(box)).summary.keys.unsafe_files, 1);
  assert.equal((await live(box, "--agent b")).summary.keys.unsafe_files, 0);
});

Deno.test("prime with no state succeeds and creates nothing", async () => {
  await using box = sandbox({ HEDDLE_STORE: "" });
  const lines = (await box.ok("prime --brief", AS_SHUTTLE)).trimEnd().split("\n");
  assert.deepEqual([lines.length, lines[0], lines[1]], [9, `shuttle ${VERSION}`, "State: absent"]);
  assert.equal((await box.ok("prime", { env: { HOME: undefined } })).match(/^## /gm).length, 7);
  assert.deepEqual([...Deno.readDirSync(box.dir)].map(({ name }) => name), ["bin"]);
});

const start = (run) => `${JSON.stringify({ type: "start", run, definition: "w" })}\n`;
const LOGS = {
  "an unknown record type": ['{"type": "other"}\n', "unreadable"],
  "a repeated start": [start("r") + start("r"), "unreadable"],
  "too many records": [Array.from({ length: 5001 }, (_, n) => start(`r${n}`)).join(""), "partial"],
  "too many bytes": [start("r".repeat(1 << 20)), "partial"],
};

for (const [what, [text, expected]] of Object.entries(LOGS)) {
  Deno.test(`prime calls a log with ${what} ${expected}`, async () => {
    await using box = sandbox({ HEDDLE_STORE: "" });
    box.file("runs.jsonl", text);
    const { status, summary } = await live(box, "--state-dir .");
    assert.deepEqual([status, summary.store.runs], [expected, null]);
  });
}

Deno.test("prime picks one section by its prefix", async () => {
  await using box = sandbox({ HEDDLE_STORE: "" });
  assert.deepEqual((await box.ok("prime --static --section RUL")).match(/^## .*/gm), ["## Rules"]);
  assert.equal((await live(box, "--static")).status, "skipped");
});

Deno.test("prime exits 2 on a mistake in its flags", async () => {
  await using box = sandbox({ HEDDLE_STORE: "" });
  for (const flags of ["--section none", "--brief --section rules", "--agent=", "--agent .a", "--agent a\\b"]) {
    assert.equal((await box.run(`prime ${flags}`)).code, 2, flags);
  }
});

Deno.test("prime does not call a shared log empty", async () => {
  await using box = sandbox({ HEDDLE_STORE: "postgres://127.0.0.1:1/unused" });
  const { status, summary } = await live(box);
  assert.deepEqual([status, summary.store.runs], ["partial", null]);
});

// Faults thrown at a fleet's steps and admissions, on a server of the drill's own.
import assert from "node:assert/strict";
import { sleep } from "../../../host/clock.ts";
import { startRun } from "../../../shuttle/runs/move_run.ts";
import { drill, sized } from "../../faults/drill.ts";
import { startSidecar } from "../../gate/sidecar.ts";
import { startPostgres } from "../../postgres_server.ts";
import { eventually } from "../../sandbox.ts";
import { TICKET } from "../../shuttle/fixtures.ts";
import { evidenceText, freshStoreUrl } from "../../test_store.ts";
import { addBound, hostOn } from "./hosts.ts";
import { startRelay } from "./relay.ts";

const WORK = {
  name: "work",
  initial: "open",
  terminal: ["done"],
  states: { open: { tools: ["read"] } },
  transitions: [{ step: "note", from: "open", to: "open" }, { step: "finish", from: "open", to: "done" }],
};
const RUNS = ["r0", "r1"];
const MAX_REQUESTS = 100_000;

const FAULTS = {
  restart: ({ server }) => server.stop("fast").then(server.start),
  crash: ({ server }) => server.stop("immediate").then(server.start),
  // The server then ends all its sessions, and recovers from its write-ahead log.
  async "server process killed"({ server }) {
    const pid = await server.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'");
    Deno.kill(Number(pid), "SIGKILL");
    await eventually(async () =>
      await server.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'").then(
        (now) => now && now !== pid,
        () => false,
      )
    );
  },
  async "sidecar killed"({ box, sidecars }, dice) {
    const at = dice.below(sidecars.length);
    await sidecars[at].stop("SIGKILL");
    sidecars[at] = await startSidecar(box);
  },
  ...Object.fromEntries(["cut before", "cut after"].map((how) => [`${how} a commit of a step`, async ({ relay }) => {
    // A prepared statement is sent by name, so a write is known by its rows.
    await new Promise((resolve) =>
      relay.onSend = (text) => text.includes('"mark":') ? (relay.onSend = () => {}, resolve(), how) : undefined
    );
  }])),
};

drill("no acknowledged step or admission is lost, and none is taken twice", async (dice) => {
  await using server = await startPostgres();
  using relay = startRelay(freshStoreUrl(server.url));
  await using box = await hostOn(relay.directUrl, WORK);
  for (const run of RUNS) await startRun(box.shuttle, { workflow: "work", run, agent: "coder" });
  await addBound(box, "coder", "r0");
  await box.ok("gate credential issue --agent coder --id c --out secret");
  const headers = { Authorization: `Bearer ${Deno.readTextFileSync(`${box.dir}/secret`)}` };
  box.env.HEDDLE_STORE = relay.url;
  const sidecars = [await startSidecar(box), await startSidecar(box)];

  const [taken, allowed] = [[], []];
  let [sent, isOver] = [0, false];
  async function work(worker) {
    while (!isOver && sent < MAX_REQUESTS) {
      const post = (path, body) => sidecars[worker % 2].post(path, body, headers).catch(() => ({ body: {} }));
      const id = sent++;
      // No `once`, which would hide a step that the program itself sent twice.
      const step = await post("/runs/advance", { run: RUNS[worker >> 1], step: "note", data: { id } });
      if (step.status === 200) taken.push(id);
      const { body } = await post("/calls", { agent_id: "coder", tool: "read" });
      if (body.decision === "allow") allowed.push(body.evidence_id);
      await sleep(20);
    }
  }
  const workers = Promise.all([0, 1, 2, 3].map(work));
  const progress = (before = [taken.length, allowed.length]) =>
    eventually(() => taken.length > before[0] + 4 && allowed.length > before[1] + 4, 60_000);
  const rounds = sized(1, 10);
  try {
    for (let round = 0; round < rounds; round++) {
      for (const fault of Object.values(FAULTS)) {
        await progress();
        await sleep(dice.below(50));
        await fault({ server, relay, box, sidecars }, dice);
      }
    }
    await progress();
  } finally {
    isOver = true;
    await workers;
  }

  box.env.HEDDLE_STORE = relay.directUrl;
  const recorded = box.records().flatMap(({ data }) => data?.id ?? []);
  assert.equal(new Set(recorded).size, recorded.length);
  assert.deepEqual(new Set(taken).difference(new Set(recorded)), new Set());
  const evidence = evidenceText(box);
  assert.deepEqual(allowed.filter((cid) => !evidence.includes(`{"cid":"${cid}"`)), []);
  await box.ok("audit");
  return { faults: rounds * Object.keys(FAULTS).length, steps: taken.length, admissions: allowed.length };
});

for (const [how, code, count] of [["cut before", 2, 0], ["cut after", 0, 1]]) {
  Deno.test(`a step whose connection is ${how} its commit says truly whether it was taken`, async () => {
    using relay = startRelay();
    await using box = await hostOn(relay.directUrl, TICKET);
    await box.ok("start ticket r1 --agent ann");
    relay.onSend = (text) => text.includes('"mark":') ? how : undefined;
    const result = await box.run("advance r1 --step claim --agent ann", { env: { HEDDLE_STORE: relay.url } });
    assert.deepEqual([result.code, box.records().filter(({ step }) => step).length], [code, count], result.stderr);
  });
}

Deno.test("while the database is down, a command says so and writes nothing", async () => {
  await using server = await startPostgres();
  await using box = await hostOn(freshStoreUrl(server.url), TICKET);
  const files = () =>
    [box.stateDir, box.keyDir].flatMap((dir) => Array.from(Deno.readDirSync(dir), ({ name }) => name));
  const [lines, before] = [box.text(), files()];
  await server.stop("fast");
  for (
    const line of [
      "start ticket r1 --agent new",
      `define ${box.file("t.json", TICKET)}`,
      "status",
      "reconcile --agent cron",
    ]
  ) {
    const { code, stdout, stderr } = await box.run(line);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, /the store postgres:\/\/127\.0\.0\.1:\d+\/postgres\S* failed/);
  }
  await server.start();
  assert.deepEqual([box.text(), files()], [lines, before]);
});

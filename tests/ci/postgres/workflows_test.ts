// Workflows across hosts that share a log.
import assert from "node:assert/strict";
import { trustedKeys } from "../../../app/join/signers.ts";
import { defineWorkflow } from "../../../shuttle/definition/define_workflow.ts";
import { initKey, rotateKey } from "../../../shuttle/keys/manage_keys.ts";
import { knownOperatorKeys } from "../../../shuttle/keys/operator.ts";
import { OPERATOR } from "../../../shuttle/model/key_record.ts";
import { advanceRun, startRun } from "../../../shuttle/runs/move_run.ts";
import { quipuStandIn } from "../../graph/quipu_stand_in.ts";
import { SHIP } from "../../join/join_box.ts";
import { sandbox } from "../../sandbox.ts";
import { CHECKED, TICKET } from "../../shuttle/fixtures.ts";
import { freshStoreUrl, queryStore } from "../../test_store.ts";
import { addBound, askOn, hostOn } from "./hosts.ts";

const start = (box, run, agent, workflow = "ticket") => startRun(box.open(), { workflow, run, agent });
const outcomes = async (promises) =>
  (await Promise.allSettled(promises)).map(({ reason }) => reason?.code ?? "ok").sort();

async function twoHosts(...definitions) {
  const url = freshStoreUrl();
  const [one, other] = [await hostOn(url, ...definitions), await hostOn(url)];
  return {
    one,
    other,
    url,
    [Symbol.asyncDispose]: () => Promise.all([one, other].map((box) => box[Symbol.asyncDispose]())),
  };
}

/** Holds a move back between its reading of the log and its append, the first time. */
function interrupted(box, meanwhile) {
  let once = meanwhile;
  return box.open({ guard: async () => void await once?.(once = undefined) });
}

Deno.test("a reviewer's step on a second host opens a bound agent's tools on both", async () => {
  await using fleet = await twoHosts({ ...SHIP, states: { reviewed: { tools: ["deploy"] } } });
  const { one, other } = fleet;
  await other.ok("keys init reviewer");
  await start(one, "r1", "coder", "ship");
  await addBound(one, "coder", "r1");
  assert.match(await askOn(other, "coder", "deploy"), /it is in 'draft'/);
  await one.refuses("advance r1 --step review --agent reviewer", /sign on the host that has it/);
  await other.ok("advance r1 --step review --agent reviewer");
  assert.deepEqual([await askOn(one, "coder", "deploy"), await askOn(other, "coder", "deploy")], ["allow", "allow"]);
});

Deno.test("of two hosts that start one run or take one step, one wins", async () => {
  await using fleet = await twoHosts(TICKET);
  const engines = [[fleet.one.shuttle, "ann"], [fleet.other.shuttle, "bob"]];
  for (let round = 0; round < 10; round++) {
    const run = `r${round}`;
    const race = (move, request) =>
      outcomes(engines.map(([engine, agent]) => move(engine, { ...request, run, agent })));
    assert.deepEqual(await race(startRun, { workflow: "ticket" }), ["conflict", "ok"]);
    assert.deepEqual(await race(advanceRun, { step: "claim" }), ["illegal_step", "ok"]);
    assert.deepEqual(await race(advanceRun, { step: "note" }), ["ok", "ok"]);
  }
  assert.match(await fleet.other.ok("audit"), /workflows: 41 records, 10 runs/);
});

Deno.test("racing steps of a gated run are not taken for a shortened log", async () => {
  const loop = { step: "note", from: "draft", to: "draft" };
  await using fleet = await twoHosts({ ...SHIP, transitions: [...SHIP.transitions, loop] });
  await start(fleet.one, "r1", "ann", "ship");
  const note = ({ shuttle }, agent) =>
    Array.from({ length: 15 }, () => advanceRun(shuttle, { run: "r1", step: "note", agent }));
  assert.deepEqual(new Set(await outcomes([...note(fleet.one, "ann"), ...note(fleet.other, "bob")])), new Set(["ok"]));
  await fleet.one.ok("audit");
});

Deno.test("a step is judged again if its key is rotated before it lands", async () => {
  await using fleet = await twoHosts(TICKET);
  const { one, other } = fleet;
  await start(other, "r1", "ann");
  const engine = interrupted(other, () => rotateKey(one.shuttle, "ann"));
  await assert.rejects(advanceRun(engine, { run: "r1", step: "claim", agent: "ann" }), { code: "bad_key" });
  await other.ok("audit");
});

Deno.test("a start follows a version that is defined before it lands", async () => {
  await using fleet = await twoHosts(TICKET);
  const engine = interrupted(
    fleet.other,
    () =>
      defineWorkflow(fleet.one.shuttle, {
        value: { ...TICKET, initial: "claimed", transitions: TICKET.transitions.slice(1) },
      }),
  );
  assert.equal((await startRun(engine, { workflow: "ticket", run: "r1", agent: "ann" })).state, "claimed");
});

Deno.test("two hosts cannot each make a key for one agent", async () => {
  await using fleet = await twoHosts(TICKET);
  const found = await outcomes([initKey(fleet.one.shuttle, "ann"), initKey(fleet.other.shuttle, "ann")]);
  assert.equal(found.filter((code) => code === "ok").length, 1, `${found}`);
});

Deno.test("a host that calls itself the operator gets no key trusted", async () => {
  await using fleet = await twoHosts({ ...SHIP, states: { reviewed: { tools: ["deploy"] } } });
  const { one, other, url } = fleet;
  await using third = await hostOn(url);
  const operators = await knownOperatorKeys(one.shuttle);
  await initKey(one.shuttle, "reviewer");
  await start(one, "r1", "coder", "ship");
  await rotateKey(other.shuttle, OPERATOR, { lost: true });
  await rotateKey(other.shuttle, "reviewer");
  await addBound(one, "coder", "r1");
  await advanceRun(other.shuttle, { run: "r1", step: "review", agent: "reviewer" });
  assert.match(await askOn(one, "coder", "deploy"), /a key that the binding does not hold/);
  assert.deepEqual(await knownOperatorKeys(third.shuttle), operators);
});

Deno.test("every host trusts the keys that the operator rotates in", async () => {
  await using fleet = await twoHosts(SHIP);
  const { one, other } = fleet;
  await initKey(one.shuttle, "reviewer");
  for (const agent of [OPERATOR, "reviewer"]) await rotateKey(one.shuttle, agent);
  const trusted = async ({ shuttle }) => (await trustedKeys(shuttle)).map(({ agent, key }) => `${agent} ${key}`).sort();
  assert.equal((await trusted(other)).length, 4);
  assert.deepEqual(await trusted(other), await trusted(one));
});

Deno.test("a host follows a lost operator's key to the one that it is given in operator.pub", async () => {
  await using fleet = await twoHosts(SHIP);
  const { one, other } = fleet;
  await initKey(one.shuttle, "reviewer");
  await rotateKey(one.shuttle, OPERATOR, { lost: true });
  const { key } = await rotateKey(one.shuttle, "reviewer");
  const isTrusted = async () => (await trustedKeys(other.shuttle)).some((trusted) => trusted.key === key);
  assert.equal(await isTrusted(), false);
  Deno.mkdirSync(`${other.keyDir}/heddle`, { recursive: true });
  Deno.copyFileSync(`${one.keyDir}/${OPERATOR}.pub`, `${other.keyDir}/${OPERATOR}.pub`);
  assert.equal(await isTrusted(), true);
  await other.ok("audit");
});

Deno.test("any host audits, and only the operator's signs", async () => {
  await using fleet = await twoHosts(TICKET);
  const { one, other } = fleet;
  await start(other, "r1", "ann");
  for (const line of ["checkpoint", "bundle out"]) await other.refuses(line, /run this on the host that has it/);
  assert.throws(() => Deno.statSync(`${other.keyDir}/heddle/operator.pk8`), Deno.errors.NotFound);
  const checkpoint = other.file("checkpoint.json", await one.ok("checkpoint"));
  const keys = other.file("keys.json", await other.ok("keys list --json"));
  assert.match(await other.ok(`audit --keys ${keys} --against ${checkpoint}`), /anchored to its end\nverified/);
  await one.ok("bundle out");
  assert.equal(Deno.readTextFileSync(`${one.dir}/out/runs.jsonl`), one.text());
  await using auditor = sandbox({ HEDDLE_STORE: undefined });
  assert.match(await auditor.ok(`audit ${one.dir}/out --keys ${keys}`), /\nverified/);
});

Deno.test("an audit finds a row that was deleted from the table", async () => {
  await using fleet = await twoHosts(TICKET);
  for (const run of ["r1", "r2"]) await start(fleet.one, run, "ann");
  queryStore(fleet.url, "DELETE FROM run_lines WHERE seq = 1");
  const { code, stdout } = await fleet.other.run("audit");
  assert.match(stdout, /record 1 of the shared log was changed or deleted/);
  assert.equal(code, 1);
});

Deno.test("reconcile on every host makes each seed once and takes each step once", async () => {
  await using fleet = await twoHosts(CHECKED);
  const { one, other } = fleet;
  const sd = one.standInSd();
  other.env.SHUTTLE_SD = one.env.SHUTTLE_SD;
  for (const run of ["r1", "r2"]) await start(one, run, "ann", "checked");
  const tick = () =>
    Promise.all([one.ok("reconcile --agent cron-1 --json"), other.ok("reconcile --agent cron-2 --json")]);
  await tick();
  for (const run of ["r1", "r2"]) sd.close(run, "done");
  const steps = (await tick()).flatMap((text) => JSON.parse(text).steps);
  assert.deepEqual(steps.map(({ run }) => run).sort(), ["r1", "r2"]);
  assert.equal(sd.read().calls.filter((call) => call.includes("create")).length, 2);
});

Deno.test("hosts share the export position and the frozen windows", async () => {
  await using server = await quipuStandIn();
  await using fleet = await twoHosts(TICKET);
  const { one, other } = fleet;
  for (const box of [one, other]) Object.assign(box.env, { QUIPU_SERVER: server.url, QUIPU_AUTH_TOKEN: server.token });
  const at = "2026-08-02T00:00:00Z";
  await startRun(one.shuttle, { workflow: "ticket", run: "r1", agent: "ann", at });
  for (const step of ["claim", "finish"]) await advanceRun(one.shuttle, { run: "r1", step, agent: "ann", at });
  const counts = (await Promise.all([one.ok("export"), other.ok("export")])).map((text) =>
    /exported (\d+)/.exec(text)[1]
  );
  assert.deepEqual(counts.sort(), ["0", "4"]);
  await one.ok("freeze-window 2026-08");
  await other.refuses(`start ticket r2 --agent bob --at ${at}`, /window 2026-08 is frozen/);
  await other.ok("thaw-window 2026-08");
  await one.ok(`start ticket r2 --agent ann --at ${at}`);
});

Deno.test("a record that one host quarantines is sent by another's retry", async () => {
  await using server = await quipuStandIn();
  await using fleet = await twoHosts(TICKET);
  const { one, other } = fleet;
  for (const box of [one, other]) Object.assign(box.env, { QUIPU_SERVER: server.url, QUIPU_AUTH_TOKEN: server.token });
  await startRun(one.shuttle, { workflow: "ticket", run: "r1", agent: "ann", at: "2026-08-02T00:00:00Z" });
  await one.ok("export");
  await one.ok("freeze-window 2026-08 --force");
  await advanceRun(one.shuttle, { run: "r1", step: "claim", agent: "ann" });
  assert.match((await one.run("export")).stderr, /QUARANTINED 1 record/);
  await other.ok("thaw-window 2026-08");
  assert.match(await other.ok("export --retry"), /^exported 1 of 3/);
  assert.doesNotMatch(await one.ok("export"), /quarantine/);
});

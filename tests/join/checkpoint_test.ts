// What a checkpoint reads, and finds, when it continues from an earlier one.
import assert from "node:assert/strict";
import { audit } from "../../app/audit/audit.ts";
import { fileLogTest } from "../shuttle/fixtures.ts";
import { queryStore } from "../test_store.ts";
import { joinBox } from "./join_box.ts";

/** Audits from where the last call ended, and returns the report with the runs that it replayed. */
function auditor(box) {
  let resume;
  return async () => {
    const replayed = [];
    const visitRun = ({ id }) => replayed.push(id);
    const report = await audit({ env: (name) => box.env[name] || undefined, resume, boundaryAt: "end", visitRun });
    resume = { ...report.boundary, workflows: report.workflows };
    return { ...report, replayed, problems: report.findings.map(({ problem }) => problem).join("\n") };
  };
}

Deno.test("a resumed audit replays only the runs that new records name", async () => {
  await using box = await joinBox();
  await box.ok(`start ${JSON.parse(await box.ok("status r1 --json")).workflow} r2 --agent coder`);
  await box.toApproved();
  const next = auditor(box);
  const outcome = () => next().then(({ replayed, problems }) => [replayed, problems]);
  assert.deepEqual(await outcome(), [["r1", "r2"], ""]);
  assert.deepEqual(await outcome(), [[], ""]);
  assert.equal((await box.gate.admit({ agentId: "coder", tool: "deploy" })).decision, "allow");
  assert.deepEqual(await outcome(), [["r1"], ""]);
  await box.ok("cancel r2 --agent coder --reason dropped");
  assert.deepEqual(await outcome(), [["r2"], ""]);
});

Deno.test("a finished run's events are not carried on to later audits", async () => {
  await using box = await joinBox();
  await box.toApproved();
  const next = auditor(box);
  assert.match((await next()).boundary.body, /"run_head"/);
  await box.step("finish");
  assert.doesNotMatch((await next()).boundary.body, /"run_head"/);
  assert.equal((await next()).problems, "");
});

Deno.test("a resumed audit finds a new call that an old run's state does not allow", async () => {
  await using box = await joinBox();
  await box.toApproved();
  await box.gate.admit({ agentId: "coder", tool: "deploy" });
  const next = auditor(box);
  await next();
  const { run_heads, runs } = (await box.evidence("decision")).at(-1).payload;
  const wrong = { agent_id: "coder", tool: "wipe", outcome: "allow", code: "ok", run_heads, runs };
  await box.control((ledger) => ledger.record("decision", wrong));
  assert.match((await next()).problems, /allows 'wipe' in state 'approved'/);
});

Deno.test("a checkpoint refuses a new call by an earlier state of a run that finished before the last one", async () => {
  await using box = await joinBox();
  await box.toApproved();
  await box.ask("deploy");
  const { rows: _rows, ...head } = (await box.evidence("run_head")).at(-1).payload;
  const { run_heads, runs } = (await box.evidence("decision")).at(-1).payload;
  await box.step("finish");
  await box.ok("checkpoint");
  await box.control((ledger) => {
    ledger.record("run_head", head);
    ledger.record("decision", { agent_id: "coder", tool: "deploy", outcome: "allow", code: "ok", run_heads, runs });
  });
  assert.match((await box.run("checkpoint")).stderr, /allows a call by a state that run 'r1' had left/);
});

Deno.test("a resumed audit accepts the last calls of a run that has finished since", async () => {
  await using box = await joinBox();
  const next = auditor(box);
  await next();
  await box.toApproved();
  await box.ask("deploy");
  await box.step("finish");
  assert.equal((await next()).problems, "");
});

Deno.test("a checkpoint refuses a second key that the log's index does not list", async () => {
  await using box = await joinBox();
  await box.ok("checkpoint");
  await box.forge("hold", "coder");
  const sql = "DELETE FROM run_signers WHERE seq = (SELECT max(seq) FROM run_lines)";
  if (box.env.HEDDLE_STORE) await queryStore(box.env.HEDDLE_STORE, sql);
  assert.match((await box.run("checkpoint")).stderr, /a second key, and no rotation/);
});

fileLogTest("a checkpoint refuses a forged record that follows the last one", async () => {
  await using box = await joinBox();
  await box.ok("checkpoint");
  await box.toApproved();
  box.rewrite((lines) => lines.with(-1, lines.at(-1).replace('"at": "2', '"at": "1')));
  assert.match((await box.run("checkpoint")).stderr, /run 'r1' is damaged/);
});

Deno.test("a resumed checkpoint signs the same heads as a full one", async () => {
  await using box = await joinBox();
  await box.ok("checkpoint");
  await box.toApproved();
  const heads = (line) => box.ok(line).then(JSON.parse).then(({ gate, workflows }) => [gate, workflows]);
  assert.deepEqual(await heads("checkpoint"), await heads("checkpoint --full"));
});

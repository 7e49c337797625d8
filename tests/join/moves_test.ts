import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { registerChild } from "../../gate/controls/leases.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { kill, pause, resume, setHalted } from "../../gate/controls/stop.ts";
import { pendingReviews } from "../../gate/reviews/pending_reviews.ts";
import { advanceRun, cancelRun, startRun } from "../../shuttle/runs/move_run.ts";
import { eventually, sandbox } from "../sandbox.ts";
import { fileLogTest, TICKET, unsealed } from "../shuttle/fixtures.ts";
import { joinBox, SHIP } from "./join_box.ts";

const pending = (box) => Array.fromAsync(pendingReviews(box.gate));

Deno.test("a killed agent can neither start, advance, import, reconcile nor cancel, in a plain workflow too", async () => {
  await using box = await joinBox();
  await box.play("ticket", "t1");
  box.file("runs.jsonl", unsealed.start("t3"));
  await box.control(kill, "coder");
  const lines = [
    "start ticket t2",
    "advance t1 --step claim",
    "import-run runs.jsonl",
    "reconcile",
    "cancel t1 --reason x",
  ];
  for (const line of lines) await box.refuses(`${line} --agent coder`, /'coder' cannot \S+: agent 'coder' was killed/);
  const verbs = (await box.evidence("move_deny")).map(({ payload }) => payload.verb);
  assert.deepEqual(verbs, lines.map((line) => line.split(" ")[0]));
  await box.ok("advance t1 --step claim --agent alice");
});

Deno.test("a pause stops an agent's moves, and a halt everyone's but a cancel", async () => {
  await using box = await joinBox();
  await box.control(registerChild, { parentId: "coder", childId: "helper" });
  await box.control(pause, "coder");
  for (const agent of ["coder", "helper"]) await assert.rejects(box.step("hold", agent), { code: "paused" });
  await box.control(resume, "coder");
  await box.step("hold");
  await box.control(setHalted, true);
  await assert.rejects(box.step("release", "stranger"), /halted/);
  await assert.rejects(box.play("ticket", "t1"), /halted/);
  await cancelRun(box.shuttle, { run: "r1", agent: "operator", reason: "incident" });
});

Deno.test("plain workflows make no gate, need no home, and leave DeadBolt's store alone", async () => {
  await using box = sandbox({ HEDDLE_STORE: undefined });
  for (const workflow of [TICKET, SHIP]) await box.ok(["define", box.file("workflow.json", workflow)]);
  await box.ok("start ticket t1 --agent alice");
  assert.match((await box.run("start ship r1 --agent alice")).stderr, /moves only through a gate/);
  assert.throws(() => Deno.statSync(`${box.dir}/.deadbolt`), Deno.errors.NotFound);
  const dirs = {
    SHUTTLE_STATE_DIR: `${box.dir}/.local/state/shuttle`,
    SHUTTLE_KEY_DIR: `${box.dir}/.config/shuttle/keys`,
  };
  await box.ok("advance t1 --step claim --agent alice", { env: { ...dirs, HOME: undefined } });

  using db = new DatabaseSync(`${box.dir}/deadbolt.db`);
  db.exec("CREATE TABLE leases (agent_id); PRAGMA user_version = 1");
  await box.ok("advance t1 --step note --agent alice", { env: { DEADBOLT_DB: `${box.dir}/deadbolt.db` } });
  assert.equal(db.prepare("PRAGMA user_version").get().user_version, 1);

  const env = { DEADBOLT_DB: box.file("broken.db", "not a database, whatever it is called") };
  assert.equal((await box.run("advance t1 --step note --agent alice", { env })).code, 2);
  await box.ok("cancel t1 --agent alice --reason stuck", { env });
});

fileLogTest("a gated run neither moves nor binds under another gate", async () => {
  await using box = await joinBox();
  const env = { DEADBOLT_DB: `${box.dir}/2/gate.db`, DEADBOLT_EVENTS: `${box.dir}/2/events`, HEDDLE_STORE: undefined };
  await box.refuses("advance r1 --step hold --agent coder", /there is none here/, { env });
  await box.ok("gate ensure --agent coder", { env });
  await box.refuses("advance r1 --step hold --agent coder", /was started under gate/, { env });
  assert.match((await box.run("gate bind --agent coder --run r1", { env })).stderr, /another gate/);
});

Deno.test("an approval covers one very move, and is sealed into it", async () => {
  await using box = await joinBox();
  await box.step("review", "reviewer");
  const line = `advance r1 --step approve --agent coder --data {"commit":"4f2a"}`;
  await box.refuses(line, /a person must approve step 'approve' of run 'r1': heddle gate approve r-\w+/);
  await box.refuses(line, /a person must approve/);
  const [review, ...others] = JSON.parse(await box.ok("gate pending --json"));
  const { previous, ...move } = review.arguments;
  const step = { step: "approve", from: "reviewed", to: "approved" };
  assert.deepEqual([move, others], [
    { run: "r1", workflow: "ship", position: 2, ...step, data: { commit: "4f2a" } },
    [],
  ]);
  await box.ok(`gate approve ${review.id}`);

  await assert.rejects(box.step("approve", "coder", { data: { commit: "evil" } }), { code: "needs_human" });
  await assert.rejects(box.step("approve", "other", { data: { commit: "4f2a" } }), { code: "needs_human" });
  await startRun(box.shuttle, { workflow: "ship", run: "r2", agent: "coder" });
  await advanceRun(box.shuttle, { run: "r2", step: "review", agent: "reviewer" });
  await assert.rejects(box.step("approve", "coder", { run: "r2", data: { commit: "4f2a" } }), { code: "needs_human" });

  await box.ok(line);
  const [admitted] = await box.evidence("move_admit");
  const { admission, seal } = box.records().at(-1);
  assert.deepEqual([admission, seal.previous, admitted.payload.review_id], [admitted.cid, previous, review.id]);
});

Deno.test("a retry after a failure between the admission and the record reuses that admission", async () => {
  await using box = await joinBox();
  await box.step("review", "reviewer");
  await box.approveOnly();
  const guard = (...move) => box.shuttle.guard(...move).then(() => Promise.reject(new Error("died")));
  await assert.rejects(advanceRun({ ...box.shuttle, guard }, { run: "r1", step: "approve", agent: "coder" }), /died/);
  const admitted = await box.evidence("move_admit");
  assert.equal(admitted.length, 1);

  await box.control(pause, "coder");
  await assert.rejects(box.step("approve"), { code: "paused" });
  await box.control(resume, "coder");
  await box.ok("advance r1 --step approve --agent coder");
  assert.deepEqual(await box.evidence("move_admit"), admitted);
  assert.equal(box.records().at(-1).admission, admitted[0].cid);
  assert.equal(await box.ask("deploy"), "allow");
});

Deno.test("--wait holds for the answer without locking the log, and ends on a denial or a kill", async () => {
  await using box = await joinBox();
  await box.step("review", "reviewer");
  const wait = async (agent) => {
    const result = box.run(`advance r1 --step approve --wait --agent ${agent}`);
    const { id } = await eventually(async () => (await pending(box)).find(({ agent_id }) => agent_id === agent));
    return { id, result };
  };
  const [denied, killed, approved] = await Promise.all(["a", "coder", "b"].map(wait));
  await box.play("ticket", "t1", "claim");
  await box.control(settleReview, denied.id, { approved: false, reason: "not on a Friday" });
  assert.match((await denied.result).stderr, /a person denied step 'approve' of run 'r1': not on a Friday/);
  await box.control(kill, "coder");
  assert.match((await killed.result).stderr, /was killed/);
  await box.control(settleReview, approved.id, { approved: true });
  assert.equal((await approved.result).stdout, "run 'r1': reviewed -[approve]-> approved\n");
});

Deno.test("neither reconcile nor import-run goes round an approval", async () => {
  const edge = { step: "approve", from: "draft", to: "approved", approval: true, after: "1s" };
  const states = { approved: SHIP.states.approved };
  await using box = await joinBox({ ...SHIP, states, transitions: [edge, SHIP.transitions.at(-1)] });
  await startRun(box.shuttle, { workflow: "ship", run: "old", agent: "coder", at: "2026-01-01T00:00:00Z" });
  // The wait counts from the seal, not from `at`.
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const { code, stderr } = await box.run("reconcile old --agent cron");
  assert.deepEqual([code, /FLAGGED: run 'old': a person must approve/.test(stderr)], [1, true]);
  box.file("runs.jsonl", { ...unsealed.step("old", "approve", "draft", "approved"), definition: "ship" });
  await box.refuses("import-run runs.jsonl --agent cron", /cannot be imported/);
  await box.control(settleReview, (await pending(box))[0].id, { approved: true });
  assert.match(await box.ok("reconcile old --agent cron"), /draft -\[approve\]-> approved/);
});

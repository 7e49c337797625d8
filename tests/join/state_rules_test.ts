// What a run's fields and its state's rules let a call do.
import assert from "node:assert/strict";
import { bindAgent } from "../../app/join/bind_agent.ts";
import { registerChild } from "../../gate/controls/leases.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { startSidecar } from "../gate/sidecar.ts";
import { TICKET } from "../shuttle/fixtures.ts";
import { CODER, fieldsBox, release, THAT_BUILD } from "./fields_box.ts";

const SPENT = /^that-build: run 'r1' has used the one call that state 'ready' allows/;
const addChild = (box, parentId, childId) => box.gate.control((ledger) => registerChild(ledger, { parentId, childId }));

Deno.test("a call is held to the fields of the run that it names", async () => {
  await using box = await fieldsBox();
  await box.ready("r1", "aaaa");
  await box.ready("r2", "bbbb");
  assert.equal(await box.deploy("r1", "bbbb"), "that-build: the run's state requires args.digest == run.digest");
  assert.deepEqual(await Promise.all([box.deploy("r1", "aaaa"), box.deploy("r2", "bbbb")]), ["allow", "allow"]);
});

Deno.test("a call that names no usable run is told what is missing", async () => {
  await using box = await fieldsBox();
  await defineWorkflow(box.shuttle, { value: TICKET });
  await box.play("ticket", "other");
  await box.start("early");
  const needs = "gate:run: 'deploy' needs the id of a run of workflow 'release' in args.release";
  assert.equal(await box.deploy(undefined, "aaaa"), `${needs}: args.release is missing`);
  assert.equal(await box.deploy(7, "aaaa"), `${needs}: it is not text`);
  assert.equal(await box.deploy("a secret", "aaaa"), `${needs}: no run has that id`);
  assert.equal(await box.deploy("other", "aaaa"), `${needs}: run 'other' is of workflow 'ticket'`);
  assert.match(await box.deploy("early", "aaaa"), /needs run 'early' in state 'ready'; it is in 'draft'/);
  assert.match((await box.gate.admit({ agentId: "coder", tool: "deploy" })).reason, /came with no arguments/);
});

Deno.test("a tool that no workflow lists needs no run", async () => {
  await using box = await fieldsBox();
  assert.equal((await box.gate.admit({ agentId: "coder", tool: "read" })).decision, "allow");
});

Deno.test("a visit's limit is shared by all agents", async () => {
  await using box = await fieldsBox(release(), { agents: { coder: CODER, other: CODER } });
  await addChild(box, "coder", "coder/sub");
  await box.ready("r1", "aaaa");
  assert.equal(await box.deploy("r1", "aaaa", { agentId: "coder/sub" }), "allow");
  for (const agentId of ["coder", "other"]) assert.match(await box.deploy("r1", "aaaa", { agentId }), SPENT);
});

Deno.test("a visit's limit is exact across processes", async () => {
  await using box = await fieldsBox(release({ rules: [{ ...THAT_BUILD, limit: { calls: 7 } }] }));
  await box.ready("r1", "aaaa");
  const sidecars = await Promise.all([startSidecar(box), startSidecar(box)]);
  const call = { agent_id: "coder", tool: "deploy", arguments: { release: "r1", digest: "aaaa" } };
  const replies = await Promise.all(Array.from({ length: 40 }, (_, at) => sidecars[at % 2].post("/calls", call)));
  const codes = Object.groupBy(replies, ({ body }) => body.code ?? body.decision);
  assert.deepEqual([codes.allow.length, codes.rate_limited.length], [7, 33]);
});

Deno.test("only a restricted step into the state refills its limit", async () => {
  await using box = await fieldsBox();
  await box.ready("r1", "aaaa");
  assert.equal(await box.deploy("r1", "aaaa"), "allow");
  for (const step of ["pause", "resume"]) await box.step("r1", step);
  assert.match(await box.deploy("r1", "aaaa"), SPENT);
  await box.step("r1", "retry", "ci");
  assert.equal(await box.deploy("r1", "aaaa"), "allow");
  assert.match(await box.deploy("r1", "aaaa"), SPENT);
});

Deno.test("an agent does not refill its own limit", async () => {
  const agents = { coder: CODER, other: CODER };
  await using box = await fieldsBox(release({ by: ["ci", "coder"] }), { agents, signers: ["coder"] });
  await box.ready("r1", "aaaa");
  assert.equal(await box.deploy("r1", "aaaa"), "allow");
  await box.step("r1", "retry", "coder");
  assert.match(await box.deploy("r1", "aaaa"), SPENT);
  assert.equal(await box.deploy("r1", "aaaa", { agentId: "other" }), "allow");
});

Deno.test("a signer in the caller's own lineage vouches for nothing", async () => {
  const signers = ["boss", "coder", "child", "sibling", "coder/unleased"];
  const agents = { boss: { idle: "none", tools: ["*"] }, coder: { ...CODER, parent: "boss" }, ci: { parent: "boss" } };
  await using box = await fieldsBox(release({ by: ["*"] }), { agents, signers });
  for (const id of ["child", "sibling"]) await addChild(box, "coder", id);
  for (const [at, signer] of signers.entries()) {
    await box.ready(`r${at}`, "aaaa", signer);
    for (const agentId of ["coder", "child"]) {
      assert.match(await box.deploy(`r${at}`, "aaaa", { agentId }), /^gate:vouch: nobody else has vouched/, signer);
    }
  }
  await box.ready("sound", "aaaa", "ci");
  assert.equal(await box.deploy("sound", "aaaa", { agentId: "child" }), "allow");
});

Deno.test("a limit is no limit in a run that the caller opened by itself", async () => {
  const workflow = release({ by: ["coder"], rules: [{ id: "once", limit: { calls: 1 } }] });
  await using box = await fieldsBox(workflow, { signers: ["coder"] });
  await box.ready("r1", "aaaa", "coder");
  assert.match(await box.deploy("r1", "aaaa"), /^gate:vouch: nobody else has signed or approved a step/);
});

Deno.test("a field that is set again needs a new voucher", async () => {
  await using box = await fieldsBox(release({ by: ["ci", "coder"] }), { signers: ["coder"] });
  await box.ready("r1", "aaaa");
  await box.step("r1", "rework");
  await box.step("r1", "submit", "coder", { digest: "evil" });
  await box.step("r1", "test", "coder", { digest: "evil" });
  assert.match(await box.deploy("r1", "evil"), /^gate:vouch/);
});

Deno.test("a person's approval vouches for the fields, whoever took the step", async () => {
  await using box = await fieldsBox(release({ by: null }));
  await box.ready("r1", "aaaa", "coder");
  assert.equal(await box.deploy("r1", "aaaa"), "allow");
});

Deno.test("a definition that skipped define's checks still grants nothing on an unchecked field", async () => {
  await using box = await fieldsBox();
  const more = [{ step: "sneak", from: "built", to: "ready" }];
  const unchecked = box.open({ readRules: undefined });
  unchecked.readRules = () => Promise.resolve({ needs: [], mistakes: [] });
  await defineWorkflow(unchecked, { value: release({ more }) });
  await box.ok("gate apply policy.json");
  await box.start("r1");
  await box.step("r1", "submit", "coder", { digest: "evil" });
  await box.step("r1", "sneak");
  assert.match(await box.deploy("r1", "evil"), /^gate:vouch/);
});

Deno.test("a call that waits for a review is not counted until it is allowed", async () => {
  await using box = await fieldsBox(release({ rules: [{ ...THAT_BUILD, review: "run.digest == 'aaaa'" }] }));
  await box.ready("r1", "aaaa");
  const call = { agentId: "coder", tool: "deploy", arguments: { release: "r1", digest: "aaaa" }, tracked: true };
  const { reviewId } = await box.gate.admit(call);
  await box.gate.control((ledger) => settleReview(ledger, reviewId, { approved: true }));
  assert.equal(await box.deploy("r1", "aaaa"), "allow");
  assert.match(await box.deploy("r1", "aaaa"), SPENT);
});

Deno.test("a state's limit with a period counts the agent's calls in all runs", async () => {
  await using box = await fieldsBox(release({ rules: [{ id: "hourly", limit: { calls: 1, per: "1h" } }] }));
  for (const run of ["r1", "r2"]) await box.ready(run, "aaaa");
  assert.equal(await box.deploy("r1", "aaaa"), "allow");
  assert.match(await box.deploy("r2", "aaaa"), /^hourly: agent 'coder' may make 1 such calls/);
});

Deno.test("a state's cost is charged to the agent's budget", async () => {
  const agents = { coder: { ...CODER, spend_cap: 5 } };
  await using box = await fieldsBox(release({ rules: [{ id: "price", cost: "run.digest" }] }), { agents });
  await box.ready("r1", 3);
  assert.equal(await box.deploy("r1"), "allow");
  assert.match(await box.deploy("r1"), /^price: the call would pass the spend cap/);
});

Deno.test("a bound agent is held to the same rules", async () => {
  await using box = await fieldsBox(release(), { agents: { coder: { idle: "none", tools: ["*"] } } });
  await box.ready("r1", "aaaa");
  await bindAgent(box.gate, box.shuttle, { agentId: "coder", run: "r1" });
  assert.match(await box.deploy(undefined, "bbbb"), /^that-build/);
  assert.equal(await box.deploy(undefined, "aaaa"), "allow");
  assert.match(await box.deploy(undefined, "aaaa"), SPENT);
});

Deno.test("a call that a binding and a pin both lead to counts once", async () => {
  await using box = await fieldsBox(release({ rules: [{ ...THAT_BUILD, limit: { calls: 2 } }] }));
  await box.ready("r1", "aaaa");
  await bindAgent(box.gate, box.shuttle, { agentId: "coder", run: "r1" });
  for (const _call of [1, 2]) assert.equal(await box.deploy("r1", "aaaa"), "allow");
  assert.match(await box.deploy("r1", "aaaa"), /has used the 2 calls/);
});

Deno.test("a restore does not refill a limit", { ignore: Deno.env.has("HEDDLE_TEST_POSTGRES") }, async () => {
  await using box = await fieldsBox(release(), { agents: { coder: CODER, gone: CODER } });
  await box.ok("gate backup before.db");
  await box.ready("r1", "aaaa");
  await box.ready("r2", "aaaa");
  assert.equal(await box.deploy("r1", "aaaa", { agentId: "gone" }), "allow");
  await box.ok("gate kill --agent gone");
  await box.closeGates();
  box.shuttle[Symbol.dispose]();
  await box.ok("gate restore before.db");
  const through = await box.openAgain();
  assert.match(await box.deploy("r1", "aaaa", { through }), SPENT);
  assert.equal(await box.deploy("r2", "aaaa", { through }), "allow");
  await box.ok("audit");
});

Deno.test("cutting a run back to an earlier visit grants nothing", async () => {
  await using box = await fieldsBox();
  await box.ready("r1", "aaaa");
  await box.step("r1", "finish");
  box.rewrite((lines) => lines.slice(0, -1));
  box.forgetIndex();
  assert.match(await box.deploy("r1", "aaaa"), /^gate:binding: .*it was shortened/);
});

Deno.test("editing a field in the log grants nothing, though the run was read before", async () => {
  await using box = await fieldsBox();
  await box.ready("r1", "aaaa");
  assert.match(await box.deploy("r1", "evil!"), /^that-build/);
  box.rewrite((lines) => lines.map((line) => line.replace('"aaaa"', '"evil!"')));
  assert.match(await box.deploy("r1", "evil!"), /^gate:binding: .*it is damaged/);
});

// What an audit finds when a gate has allowed a call without the people that its policy asks for. Each wrong allow is
// written as a faulty gate would write it, into a sound chain.
import assert from "node:assert/strict";
import { audit } from "../../app/audit/audit.ts";
import { actionSubject, approveAction } from "../../gate/controls/grants.ts";
import { journalCall } from "../../gate/controls/journal_call.ts";
import { callOf, fingerprintOf } from "../../gate/model/exact_action.ts";
import { signApprovals } from "../../gate/reviews/sign_answers.ts";
import { START_SECS } from "../gate/test_gate.ts";
import { approversGate, ASK, TWO } from "./people.ts";

const BIG = { ...TWO, review: "args.n > 0" };
const ACTION = {
  version: 1,
  agent_id: "a",
  tool: "pay",
  dest: null,
  arguments: {},
  nonce: "n",
  expires_at: START_SECS + 60,
};

async function auditedGate(rules, { journal, ...options } = {}) {
  const t = await approversGate(rules, options);
  if (journal) await t.apply({ agent: { journal: "1d" } });
  const { dbPath, eventsPath, storeUrl } = t.settings;
  const env = { HOME: t.dir, DEADBOLT_DB: dbPath, DEADBOLT_EVENTS: eventsPath, HEDDLE_STORE: storeUrl };
  const report = (options) => audit({ ...options, env: (name) => env[name] });
  return {
    ...t,
    report,
    findings: async () => (await report()).findings.map(({ problem }) => problem).join("\n"),
    allowWrongly: (more = {}, args = { n: 1 }) =>
      t.gate.control((ledger) => {
        const salt = ledger.get("review", more.review_id ?? "")?.salt;
        const journal = journalCall(ledger, { agentId: "a", tool: "pay", arguments: args }, salt);
        ledger.record("decision", { agent_id: "a", tool: "pay", outcome: "allow", code: "ok", journal, ...more });
      }),
    async grant(who) {
      const fingerprint = fingerprintOf(ACTION);
      const [verified] = await signApprovals(t.gate, t.holder(who), [actionSubject(ACTION, fingerprint)]);
      await t.run(approveAction, ACTION, fingerprint, verified);
    },
  };
}

Deno.test("honest calls pass the audit, and an approved one is matched with its arguments", async () => {
  await using t = await auditedGate([{ ...BIG, tools: ["pay", "Bash"] }], { journal: true });
  const bash = (description) => ({
    tool: "Bash",
    cwd: "/p",
    dest: "a.test",
    arguments: { n: 1, description },
    incidental: ["description"],
  });
  const { reviewId: id } = await t.call(bash("one"));
  for (const who of ["ann", "bob"]) await t.answer(who, id);
  for (const call of [bash("two"), { arguments: { n: 0 } }]) assert.equal((await t.call(call)).decision, "allow");
  const { findings, summaries } = await t.report();
  assert.deepEqual(findings, []);
  assert.match(summaries.join(), /1 approved call, 1 matched/);
});

Deno.test("the audit finds a call that skipped its review, under a parent's rule too", async () => {
  await using t = await auditedGate([ASK], { signed: false });
  await t.add("child", { parent: "a" });
  await t.allowWrongly({ agent_id: "child" });
  assert.match(await t.findings(), /^record \d+ allows 'pay', but rule 'ask' needs a person's approval$/);
});

Deno.test("the audit finds an unsigned approval that nobody gave", async () => {
  await using t = await auditedGate([ASK], { signed: false });
  await t.allowWrongly({ review_id: (await t.call()).reviewId });
  assert.match(await t.findings(), /uses an approval that nobody gave/);
});

Deno.test("the audit takes a quorum from the policy, whatever the review says", async () => {
  await using t = await auditedGate([BIG]);
  const { reviewId: id } = await t.call();
  await t.gate.control((ledger) => ledger.put("review", { ...ledger.get("review", id), needs: undefined }));
  await t.answer("dee", id);
  await t.allowWrongly({ review_id: id, approved_by: ["dee"] });
  assert.match(await t.findings(), /rule 'ask' needs 2 of ann, bob, cy/);
});

Deno.test("the journal shows a call whose arguments needed a review", async () => {
  await using t = await auditedGate([BIG], { journal: true });
  await t.allowWrongly();
  assert.match(await t.findings(), /rule 'ask' needs a person's approval/);
});

Deno.test("the journal shows an approval that was used for other arguments", async () => {
  await using t = await auditedGate([ASK], { journal: true });
  const { reviewId: id } = await t.call();
  await t.answer("ann", id);
  await t.allowWrongly({ review_id: id, approved_by: ["ann"] }, { n: 999 });
  assert.match(await t.findings(), /not with the arguments that were approved/);
});

Deno.test("a masked entry does not hold its review's salt", async () => {
  await using t = await auditedGate([ASK], { journal: true });
  const call = { arguments: { password: "1234" } };
  await t.answer("ann", (await t.call(call)).reviewId);
  assert.equal((await t.call(call)).decision, "allow");
  const entries = await Array.fromAsync(t.gate.reports.journal({ afterSeq: 0 }));
  assert.deepEqual(entries.map(({ json }) => JSON.parse(json).review), [undefined, undefined]);
  assert.equal(await t.findings(), "");
});

Deno.test("an exact action with its quorum passes the audit", async () => {
  await using t = await auditedGate([TWO]);
  for (const who of ["ann", "bob"]) await t.grant(who);
  assert.equal((await t.gate.admit(callOf(ACTION))).decision, "allow");
  assert.equal(await t.findings(), "");
});

for (const [names, finding] of [[["ann"], /needs 2 of ann, bob, cy/], [["ann", "bob"], /names others/]]) {
  Deno.test(`the audit finds an exact action that Ann alone signed, used in the name of ${names}`, async () => {
    await using t = await auditedGate([TWO]);
    await t.grant("ann");
    const consumed = { agent_id: "a", tool: "pay", nonce: "n", fingerprint: fingerprintOf(ACTION) };
    await t.gate.control((ledger) => ledger.record("action_consume", consumed));
    await t.allowWrongly({ approved_by: names });
    assert.match(await t.findings(), finding);
  });
}

Deno.test("the audit finds a delegation that the rule does not allow", async () => {
  await using t = await auditedGate([ASK], { signed: false });
  await t.allowWrongly({ delegated: "host", rule: "ask" });
  assert.match(await t.findings(), /rule 'ask' needs a person's approval/);
});

Deno.test("the audit finds an irreversible call that no approver signed", async () => {
  await using t = await auditedGate([]);
  await t.allowWrongly({ tool: "wipe" });
  assert.match(await t.findings(), /irreversible, without a person's approval/);
});

Deno.test("a call is audited by the policy of its own time", async () => {
  await using t = await auditedGate([], { journal: true });
  assert.equal((await t.call()).decision, "allow");
  await t.apply({ agent: { journal: "1d", rules: [BIG] } });
  assert.equal((await t.call({ arguments: { n: 0 } })).decision, "allow");
  assert.equal(await t.findings(), "");
});

Deno.test("the audit counts an approval that was given while the approvers were taken out", async () => {
  await using t = await auditedGate([ASK]);
  await t.apply({ approvers: undefined });
  await t.desk.submit([{ id: (await t.call()).reviewId, approved: true }]);
  await t.apply();
  const { summaries, limits } = await t.report();
  assert.match(summaries.join(), /approvals: 1 unsigned/);
  assert.deepEqual(limits, ["1 approval unsigned, after the policy's approvers were removed"]);
});

Deno.test("an audit from a boundary still knows the policy over a child", async () => {
  await using t = await auditedGate([ASK]);
  await t.add("child", { parent: "a" });
  const { boundary } = await t.report({ boundaryAt: "end" });
  await t.allowWrongly({ agent_id: "child" });
  const { gate, findings } = await t.report({ resume: boundary });
  assert.equal(gate.boundary, boundary.gate.records);
  assert.match(findings[0].problem, /rule 'ask' needs a person's approval/);
});

// The audit's check of signatures, on evidence that someone with write access has rewritten and hashed again.
import assert from "node:assert/strict";
import { ApprovalCheck } from "../../app/audit/check_approvals.ts";
import { PolicyHistory } from "../../app/audit/policy_history.ts";
import { approveTool, toolSubject } from "../../gate/controls/grants.ts";
import { signApprovals } from "../../gate/reviews/sign_answers.ts";
import { approversGate, TWO } from "./people.ts";

/** A call that Ann and Cy approved, and a one-shot that Dee and Bob each gave, both used. */
const honest = await (async () => {
  await using t = await approversGate([TWO]);
  const { reviewId: id } = await t.call();
  await t.answer("ann", id, { approved: true, reason: "Checked" });
  await t.answer("cy", id);
  await t.call();
  for (const who of ["dee", "bob"]) {
    await t.run(approveTool, "a", "wipe", ...await signApprovals(t.gate, t.holder(who), [toolSubject("a", "wipe")]));
  }
  await t.call({ tool: "wipe" });
  const registrations = Object.entries(t.approvers).flatMap(([agent, keys]) => keys.map((key) => ({ agent, key })));
  return { events: await t.records(), registrations, storeId: await t.gate.read((ledger) => ledger.gate.storeId) };
})();

async function findingsAfter(tamper) {
  const { events, ...rest } = structuredClone(honest);
  const [ann, cy] = events.filter(({ kind }) => kind === "review_approve");
  const [use, oneShotUse] = events.filter(({ payload }) => payload.outcome === "allow");
  const evidence = { ...rest, events, ann, cy, use, oneShotUse };
  tamper(evidence);
  const findings = [];
  const policy = new PolicyHistory();
  const check = new ApprovalCheck({ ...evidence, policy, onFinding: (problem) => findings.push(problem) });
  for (const event of events) for (const reader of [policy, check]) reader.onEvent(event);
  await check.afterEvidence(evidence);
  return findings.join("\n");
}

Deno.test("honest approvals pass the audit", async () => assert.equal(await findingsAfter(() => {}), ""));

const FORGERIES = {
  "a changed reason": [({ ann }) => ann.payload.reason = "Other", /signature of 'ann' that does not verify/],
  "a changed call under a passkey": [({ cy }) => cy.payload.call_digest += "0", /signature of 'cy' that does not/],
  "an added duration": [({ ann }) => ann.payload.for_secs = 60, /does not verify/],
  "another store": [(evidence) => evidence.storeId = "other", /does not verify/],
  "a key that the auditor was not given": [({ registrations }) => registrations.shift(), /not given for 'ann'/],
  "a removed signature": [({ ann }) => delete ann.payload.signed, /unsigned approval/],
  "a missing approval": [({ events, cy }) => events.splice(events.indexOf(cy), 1), /lacks its signatures/],
  "a dropped answer": [({ ann }) => ann.payload.signed.seq = 2, /answer 1 of 'ann', which is missing/],
  "a use past the deadline": [({ cy, use }) => use.payload.ts = cy.payload.expires_at, /lacks its signatures/],
  "a second use": [({ events, use }) => events.push(use), /was used or withdrawn before/],
  "a second use of a one-shot": [({ events, oneShotUse }) => events.push(oneShotUse), /was used or withdrawn/],
  "a replayed signature": [({ events, ann, cy, use }) => events.push(ann, cy, use), /repeats or reorders/],
  "a use for another tool": [({ use }) => use.payload.tool = "wire", /lacks its signatures/],
  "a false name": [({ use }) => use.payload.approved_by = ["ann", "bob"], /names others/],
};
for (const [name, [tamper, finding]] of Object.entries(FORGERIES)) {
  Deno.test(`the audit finds ${name}`, async () => assert.match(await findingsAfter(tamper), finding));
}

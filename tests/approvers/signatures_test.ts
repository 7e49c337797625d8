import assert from "node:assert/strict";
import { acceptOffers, pinReports } from "../../gate/adapters/mcp/pin_report.ts";
import { actionSubject, approveAction, approveTool, toolSubject } from "../../gate/controls/grants.ts";
import { callOf, fingerprintOf } from "../../gate/model/exact_action.ts";
import { proofText, reviewStatement, statementText } from "../../gate/model/statement.ts";
import { Challenges } from "../../gate/reviews/challenges.ts";
import { deskAt } from "../../gate/reviews/desk.ts";
import { signApprovals, signStatement } from "../../gate/reviews/sign_answers.ts";
import { START_SECS } from "../gate/test_gate.ts";
import { approversGate, ASK, newKey, TWO } from "./people.ts";

const NO = { approved: false, reason: "Too much" };
const ACTION = {
  version: 1,
  agent_id: "a",
  tool: "pay",
  dest: null,
  arguments: {},
  nonce: "n",
  expires_at: START_SECS + 60,
};

async function grant(t, who) {
  const fingerprint = fingerprintOf(ACTION);
  const [verified] = await signApprovals(t.gate, who && t.holder(who), [actionSubject(ACTION, fingerprint)]);
  await t.run(approveAction, ACTION, fingerprint, verified);
}

async function oneShot(t, who) {
  const [verified] = await signApprovals(t.gate, who && t.holder(who), [toolSubject("a", "wipe")]);
  await t.run(approveTool, "a", "wipe", verified);
  return verified;
}

Deno.test("a quorum is met by different people, with a key file or a passkey", async () => {
  await using t = await approversGate([TWO]);
  const { reviewId: id } = await t.call();
  assert.equal(await t.answer("ann", id), "pending");
  assert.deepEqual((await t.desk.review(id)).needed, [{ by: ["bob", "cy"], quorum: 1 }]);
  assert.equal((await t.call()).reviewState, "pending");
  assert.equal(await t.answer("cy", id), "approved");
  assert.equal((await t.call()).decision, "allow");
  assert.deepEqual((await t.records()).findLast(({ kind }) => kind === "decision").payload.approved_by, ["ann", "cy"]);
});

Deno.test("nobody counts twice, even with two keys", async () => {
  await using t = await approversGate([TWO]);
  const { reviewId: id } = await t.call();
  await t.answer("ann", id);
  await assert.rejects(t.answer("ann2", id), /nobody counts twice/);
});

Deno.test("an approver whom the rule does not name cannot answer", async () => {
  await using t = await approversGate([TWO]);
  await assert.rejects(t.answer("dee", (await t.call()).reviewId), /needs 2 of ann, bob, cy, so 'dee' cannot/);
});

Deno.test("every rule that asks for a review must have its people, whichever destination it is for", async () => {
  const second = { ...ASK, id: "second", review: "dest == 'two.test'", by: ["dee"] };
  await using t = await approversGate([{ ...ASK, by: ["ann"] }, second]);
  const { reviewId: id } = await t.call({ dest: ["one.test", "two.test"] });
  assert.deepEqual([await t.answer("ann", id), await t.answer("dee", id)], ["pending", "approved"]);
});

Deno.test("one denial denies, whoever has approved", async () => {
  await using t = await approversGate([TWO]);
  const { reviewId: id } = await t.call();
  for (const who of ["ann", "bob"]) await t.answer(who, id);
  await t.answer("cy", id, NO);
  assert.equal((await t.call()).reason, "cy denied this call: Too much");
});

Deno.test("only the person who gave a denial can reverse it", async () => {
  await using t = await approversGate();
  const { reviewId: id } = await t.call();
  await t.answer("ann", id, NO);
  await assert.rejects(t.answer("bob", id), /denied by ann, and only they/);
  // Bob's own program need not be honest.
  await assert.rejects(t.answer("bob", id, NO, { approved: true }), /denied by ann, and only they/);
  assert.equal(await t.answer("ann2", id), "approved");
  assert.equal((await t.call()).decision, "allow");
});

Deno.test("a reversal does not bring back the approvals that came before the denial", async () => {
  await using t = await approversGate([TWO]);
  const { reviewId: id } = await t.call();
  for (const who of ["ann", "bob"]) await t.answer(who, id, { approved: true, for_secs: 60 });
  await t.answer("bob", id, NO);
  assert.equal(await t.answer("bob", id, { approved: true, for_secs: 60 }), "withdrawn");
});

Deno.test("a reversal leaves another person's denial standing", async () => {
  await using t = await approversGate();
  const { reviewId: id } = await t.call();
  for (const who of ["ann", "bob"]) await t.answer(who, id, NO);
  assert.equal(await t.answer("ann", id), "denied");
});

Deno.test("a reversal that falls short of the quorum makes way for a new review", async () => {
  await using t = await approversGate([TWO]);
  const { reviewId: id } = await t.call();
  await t.answer("ann", id, NO);
  assert.equal(await t.answer("ann", id), "withdrawn");
  const again = await t.call();
  assert.deepEqual([again.reviewState, again.reviewId === id], ["pending", false]);
});

Deno.test("a signature is refused for another store, review, call or turn", async () => {
  await using t = await approversGate();
  const [{ reviewId: id }, { reviewId: other }] = [await t.call(), await t.call({ arguments: { n: 2 } })];
  const { call_digest: digest } = await t.desk.review(other);
  for (const changes of [{ store: "another" }, { id: other }, { digest }, { kind: "tool" }, { seq: 2 }]) {
    await assert.rejects(t.answer("ann", id, { approved: true }, changes), /for another call|sign it again/);
  }
  assert.equal((await t.desk.ids()).length, 2);
});

Deno.test("a statement that is changed after it was signed does not verify", async () => {
  await using t = await approversGate();
  const { reviewId: id } = await t.call();
  for (const who of ["ann", "cy"]) {
    const signed = await t.signFor(who, id, { approved: false });
    for (const changes of [{ approved: true }, { reason: "x" }, { for_secs: 60 }, { approver: "bob" }]) {
      await assert.rejects(
        t.desk.submit([{ ...signed, statement: { ...signed.statement, ...changes } }]),
        /not verify/,
      );
    }
  }
});

Deno.test("a signer who is shown other arguments gives a signature that approves nothing", async () => {
  await using t = await approversGate();
  const shown = {
    ...await t.desk.review((await t.call({ arguments: { n: 9000 } })).reviewId),
    arguments_json: `{"n":1}`,
  };
  const turn = await deskAt(t.gate, { approver: "ann", key: t.keys.ann.publicKey }).turn();
  const signed = await signStatement(reviewStatement(shown, { approved: true }, turn), t.keys.ann);
  await assert.rejects(t.desk.submit([signed]), /for another call/);
});

Deno.test("a passkey counts only on its own origin, with its user verified", async () => {
  await using t = await approversGate();
  const signed = await t.signFor("cy", (await t.call()).reviewId);
  for (const misbehaviour of [{ origin: "https://console.test:8443" }, { isVerified: false }]) {
    const signature = t.keys.cy.sign(statementText(signed.statement), misbehaviour);
    await assert.rejects(t.desk.submit([{ ...signed, signature }]), /not verify/);
  }
});

Deno.test("an approval cannot be submitted again after its signer has taken it back", async () => {
  await using t = await approversGate();
  const { reviewId: id } = await t.call();
  const signed = await t.signFor("ann", id);
  await t.desk.submit([signed]);
  await t.answer("ann", id, NO);
  await assert.rejects(t.desk.submit([signed]), { code: "conflict" });
});

Deno.test("a signed one-shot cannot be submitted again after it was used", async () => {
  await using t = await approversGate();
  const verified = await oneShot(t, "ann");
  assert.deepEqual([await t.ask("a", "wipe"), await t.ask("a", "wipe")], ["allow", "needs_human"]);
  await assert.rejects(t.run(approveTool, "a", "wipe", verified), { code: "conflict" });
});

Deno.test("no kind of approval can be given unsigned once the policy names approvers", async () => {
  await using t = await approversGate();
  const sighting = { agentId: "a", server: "s", isFirstPage: true, isLastPage: true };
  for (const description of ["old", "new"]) await t.gate.pinTools({ ...sighting, tools: [{ name: "t", description }] });
  const [{ id: offer }] = await Array.fromAsync(pinReports(t.gate));
  const { reviewId: id } = await t.call();
  const attempts = [
    () => t.desk.submit([{ id, approved: true }]),
    () => oneShot(t),
    () => grant(t),
    () => acceptOffers(t.gate, [offer]),
  ];
  for (const attempt of attempts) await assert.rejects(attempt, /must sign this/);
  await acceptOffers(t.gate, [offer], (subjects) => signApprovals(t.gate, t.holder("ann"), subjects));
});

/** Gives one approval of each kind that waits to be used, and returns how to try them all. */
async function approveEachKind(t, who) {
  const { reviewId: id } = await t.call({ tool: "send" });
  await (who ? t.answer(who, id) : t.desk.submit([{ id, approved: true }]));
  await oneShot(t, who);
  await grant(t, who);
  return async () =>
    [await t.call({ tool: "send" }), await t.call({ tool: "wipe" }), await t.gate.admit(callOf(ACTION))].map((
      { decision },
    ) => decision);
}
const ASK_SEND = [{ ...ASK, tools: ["send"] }];

Deno.test("signed approvals outlast a change of policy that keeps their key", async () => {
  await using t = await approversGate(ASK_SEND);
  const useAll = await approveEachKind(t, "ann");
  await t.apply({ approvers: { ann: [t.keys.ann.publicKey] } });
  assert.deepEqual(await useAll(), ["allow", "allow", "allow"]);
});

Deno.test("unsigned approvals stop counting when the policy first names approvers", async () => {
  await using t = await approversGate(ASK_SEND, { signed: false });
  const useAll = await approveEachKind(t);
  await t.apply();
  assert.deepEqual(await useAll(), ["deny", "deny", "deny"]);
});

Deno.test("removing an approver voids their unused approvals, even if they are added again", async () => {
  await using t = await approversGate(ASK_SEND);
  const useAll = await approveEachKind(t, "ann");
  await t.apply({ approvers: { bob: t.approvers.bob } });
  await t.apply();
  assert.deepEqual(await useAll(), ["deny", "deny", "deny"]);
});

Deno.test("a removed approver's signature does not count towards a quorum", async () => {
  await using t = await approversGate([TWO]);
  const { reviewId: id } = await t.call();
  await t.answer("ann", id);
  await t.apply({ approvers: { ...t.approvers, ann: [t.keys.ann2.publicKey] } });
  assert.equal(await t.answer("bob", id), "pending");
});

Deno.test("an approval does not meet a quorum that was raised after it", async () => {
  await using t = await approversGate();
  await t.answer("ann", (await t.call()).reviewId);
  await t.apply({ agent: { rules: [TWO] } });
  assert.equal((await t.call()).reviewState, "pending");
});

Deno.test("an exact action needs the quorum of the rule that it stands in for", async () => {
  await using t = await approversGate([TWO]);
  await grant(t, "ann");
  await assert.rejects(grant(t, "ann2"), /used the nonce/);
  assert.match((await t.gate.admit(callOf(ACTION))).reason, /must be signed by 2 of ann, bob, cy/);
  await grant(t, "bob");
  assert.equal((await t.gate.admit(callOf(ACTION))).decision, "allow");
  await assert.rejects(grant(t, "cy"), /used the nonce/);
});

Deno.test("a rule sets its review's deadline", async () => {
  await using t = await approversGate([{ ...ASK, deadline: "2d" }]);
  const { reviewId: id } = await t.call();
  t.pass(2 * 86_400 - 1);
  assert.deepEqual(await t.desk.ids(), [id]);
  t.pass(1);
  assert.deepEqual(await t.desk.ids(), []);
});

Deno.test("a challenge proves a listed key, once", async () => {
  await using t = await approversGate();
  const challenges = new Challenges(t.gate);
  async function proof(approver, key, challenge = challenges.issue()) {
    return { approver, key: key.publicKey, challenge, signature: await key.sign(proofText(approver, challenge)) };
  }
  const good = await proof("cy", t.keys.cy);
  assert.equal((await challenges.prove(good)).approver, "cy");
  const bad = [
    good,
    await proof("ann", t.keys.bob),
    await proof("ann", t.keys.ann, new Challenges(t.gate).issue()),
    { ...await proof("ann", await newKey()), key: t.keys.ann.publicKey },
  ];
  for (const given of bad) await assert.rejects(challenges.prove(given), { code: "unauthorized" });
});

Deno.test("an approver's desk closes as soon as their key is removed", async () => {
  await using t = await approversGate();
  const desk = deskAt(t.gate, { approver: "ann", key: t.keys.ann.publicKey });
  const { reviewId: id } = await t.call();
  await t.apply({ approvers: { bob: t.approvers.bob } });
  for (const request of [() => desk.ids(), () => desk.review(id), () => desk.pause("a")]) {
    await assert.rejects(request, { code: "unauthorized" });
  }
});

Deno.test("mistakes about approvers in a policy file are named", async () => {
  await using t = await approversGate();
  const [ann] = t.approvers.ann;
  const rule = (fields) => ({ agent: { rules: [{ ...ASK, ...fields }] } });
  const mistakes = [
    [{ approvers: {} }, /is empty/],
    [{ approvers: { ann: [] } }, /has no key/],
    [{ approvers: { ann: [ann], bob: [ann] } }, /already a key of 'ann'/],
    [{ approvers: { cy: t.approvers.cy, bob: [t.approvers.cy[0].replace("Cred", "Else")] } }, /already a key of 'cy'/],
    [{ approvers: { ann: ["0".repeat(64)] } }, /weak/],
    [{ approvers: { ann: [ann.slice(1)] } }, /64 lowercase hex/],
    [rule({ by: ["anne"] }), /not under 'approvers'.*'ann'/],
    [rule({ by: ["ann", "ann"], quorum: 2 }), /only 1 can approve/],
    [rule({ review: undefined, deny: "true", quorum: 2 }), /no effect in a rule without 'review'/],
    [rule({ deadline: "31d" }), /at most 30d/],
    [{ ...rule({ by: ["ann"] }), approvers: undefined }, /needs 'approvers'/],
  ];
  for (const [changes, message] of mistakes) await assert.rejects(t.apply(changes), message);
});

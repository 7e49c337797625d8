// What depends on the passing of time, on a real store with a clock that the test moves.
import assert from "node:assert/strict";
import { MAX_HELD_CALLS } from "../../gate/admit/held_calls.ts";
import { MAX_PENDING_CHARS } from "../../gate/controls/review_room.ts";
import { REVIEW_SECS } from "../../gate/controls/reviews.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { pause, resume } from "../../gate/controls/stop.ts";
import { applyPolicy } from "../../gate/policy/apply_policy.ts";
import { parsePolicy } from "../../gate/policy/parse_policy.ts";
import { pendingIds } from "../../gate/reviews/pending_reviews.ts";
import { START_SECS, testGate } from "../gate/test_gate.ts";
import { eventually } from "../sandbox.ts";

const ASKS = { tools: ["*"], rules: [{ id: "ask", review: "true" }] };
const FOREVER = { idleSecs: "none" };
const WAIT = { waitSecs: 120 };
const pay = (n) => ({ agentId: "a", tool: "pay", arguments: { n }, tracked: true });

Deno.test("at its deadline a review lapses with its arguments, and so does an approval or a denial", async () => {
  await using at = await testGate();
  await at.add("a", { root: FOREVER, ...ASKS });
  const ids = [];
  for (const n of [0, 1, 2]) ids.push((await at.gate.admit(pay(n))).reviewId);
  at.pass(REVIEW_SECS - 1);
  await at.run(settleReview, ids[1], { approved: true });
  await at.run(settleReview, ids[2], { approved: false });
  assert.equal((await at.gate.check(pay(1))).decision, "allow");
  at.pass(1);
  assert.equal((await at.gate.check(pay(1))).code, "needs_human");
  await assert.rejects(at.run(settleReview, ids[0], { approved: true }), /lapsed/);
  assert.deepEqual(await pendingIds(at.gate), []);
  assert.deepEqual(await Array.fromAsync(at.gate.reports.rows("reviewArguments")), []);
  for (const n of [0, 1, 2]) {
    const { reviewId, reviewState } = await at.gate.admit(pay(n));
    assert.deepEqual([reviewState, ids.includes(reviewId)], ["pending", false]);
  }
});

Deno.test("waiting does not expire a lease", async () => {
  await using at = await testGate();
  await at.add("a", ASKS);
  const held = at.gate.admit(pay(1), WAIT);
  const id = await eventually(async () => (await pendingIds(at.gate))[0]);
  for (const passedSecs of [50, 100]) {
    at.pass(50);
    await eventually(async () => (await at.lease("a")).expiresAt === START_SECS + passedSecs + 60);
  }
  await (await at.open()).control((ledger) => settleReview(ledger, id, { approved: true }));
  assert.equal((await held).decision, "allow");
});

Deno.test("an expiry or a pause wins over an approval, which a pause leaves unused", async () => {
  const stops = [
    ["deadline_exceeded", { deadlineAt: START_SECS + 30 }],
    ["lease_expired", { supervised: true }],
    ["paused", FOREVER],
  ];
  for (const [code, root] of stops) {
    await using at = await testGate();
    await at.add("a", { root, ...ASKS });
    const held = at.gate.admit(pay(1), WAIT);
    const id = await eventually(async () => (await pendingIds(at.gate))[0]);
    await at.gate.control((ledger) => {
      settleReview(ledger, id, { approved: true });
      if (code === "paused") pause(ledger, "a");
      at.pass(60);
    });
    assert.equal((await held).code, code);
    if (code !== "paused") continue;
    await at.run(resume, "a");
    assert.equal((await at.gate.admit(pay(1))).decision, "allow");
  }
});

Deno.test("a rate limit counts admissions in a sliding period, and a call under review takes no place", async () => {
  await using at = await testGate();
  const rules = [{ id: "rate", limit: { calls: 2, perSecs: 60 } }, { id: "ask", tools: ["pay"], review: "true" }];
  await at.add("a", { root: FOREVER, tools: ["*"], rules });
  const verdicts = [await at.ask("a", "pay")];
  for (const secs of [0, 30, 29, 1, 0, 30]) {
    at.pass(secs);
    verdicts.push(await at.ask("a", "mail"));
  }
  assert.deepEqual(verdicts, ["needs_human", "allow", "allow", "rate_limited", "allow", "rate_limited", "allow"]);
});

Deno.test("the queue's bound counts all that a caller chooses", async () => {
  await using at = await testGate();
  await at.add("a", ASKS);
  const { code, reviewId } = await at.gate.admit({ ...pay(1), cwd: "x".repeat(MAX_PENDING_CHARS) });
  assert.deepEqual([code, reviewId], ["needs_human", undefined]);
});

Deno.test("apply revives no expired lease, puts no child under one, and takes back an idle time", async () => {
  await using at = await testGate();
  const apply = async (agents) => await at.run(applyPolicy, await parsePolicy(JSON.stringify({ agents }), "p"));
  await apply({ a: { tools: ["*"] }, b: { tools: ["*"], idle: "none" } });
  await apply({ a: { tools: ["*"] }, b: { tools: ["*"] } });
  at.pass(60);
  assert.equal(await at.ask("b", "t"), "lease_expired");
  assert.match((await apply({ a: { tools: ["*"], idle: "none" } })).agents[0].stopped, /expired/);
  assert.equal(await at.ask("a", "t"), "lease_expired");
  await assert.rejects(apply({ a: {}, kid: { parent: "a" } }), /resume it first/);
  assert.equal(await at.lease("kid"), undefined);
});

Deno.test("one agent can have only so many calls held, and has its places back when they end", async () => {
  await using at = await testGate();
  await at.add("a", ASKS);
  await at.add("b", ASKS);
  const { reviewId } = await at.gate.admit(pay(1));
  const withdraw = new AbortController();
  const options = { ...WAIT, signal: withdraw.signal };
  const calls = Array.from({ length: MAX_HELD_CALLS + 1 }, () => at.gate.admit(pay(1), options));
  const other = at.gate.admit({ ...pay(1), agentId: "b" }, WAIT);
  assert.equal((await Promise.race(calls)).reviewId, reviewId);
  await at.run(settleReview, await eventually(async () => (await pendingIds(at.gate, "b"))[0]), { approved: true });
  assert.equal((await other).decision, "allow");
  withdraw.abort();
  await Promise.all(calls);
  const again = at.gate.admit(pay(2), WAIT);
  await at.run(settleReview, await eventually(async () => (await pendingIds(at.gate, "a"))[1]), { approved: true });
  assert.equal((await again).decision, "allow");
});

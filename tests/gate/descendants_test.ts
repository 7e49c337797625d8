// What an agent must not gain by registering children.
import assert from "node:assert/strict";
import { MAX_HELD_CALLS } from "../../gate/admit/held_calls.ts";
import { MAX_PENDING_CHARS, MAX_PENDING_REVIEWS } from "../../gate/controls/review_room.ts";
import { REVIEW_SECS } from "../../gate/controls/reviews.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { kill } from "../../gate/controls/stop.ts";
import { testGate } from "./test_gate.ts";

const ASKS = { root: { idleSecs: "none" }, tools: ["*"], irreversible: ["pay"] };
const pay = (agentId, n) => ({ agentId, tool: "pay", arguments: { n }, tracked: true });

async function family(policy = ASKS) {
  const t = await testGate();
  await t.add("a", policy);
  for (const id of ["a/1", "a/2"]) await t.add(id, { parent: "a" });
  return t;
}

Deno.test("a root and its descendants share one queue of reviews, and each that ends frees its place", async () => {
  await using t = await family();
  await t.add("b", ASKS);
  const open = async (agentId, n) => (await t.gate.admit(pay(agentId, n))).reviewId;
  const openMany = async (agentId) =>
    (await Promise.all(Array.from({ length: MAX_PENDING_REVIEWS }, (_, n) => open(agentId, n)))).filter(Boolean);
  const ids = [...await openMany("a/1"), ...await openMany("a")];
  assert.deepEqual([ids.length, await open("a/2", 0)], [MAX_PENDING_REVIEWS, undefined]);
  assert.ok(await open("b", 0));

  await t.run(settleReview, ids[0], { approved: false });
  assert.equal((await openMany("a/2")).length, 1);
  await t.run(kill, "a/1");
  assert.equal((await openMany("a/2")).length, MAX_PENDING_REVIEWS / 4);
  t.pass(REVIEW_SECS);
  assert.ok(await open("a", 0));
  assert.equal((await Array.fromAsync(t.gate.reports.rows("reviewArguments"))).length, 2);
});

Deno.test("a child cannot fill its siblings' review queue, even through children of its own", async () => {
  await using t = await family();
  const openMany = async (agentId) =>
    (await Promise.all(Array.from({ length: MAX_PENDING_REVIEWS }, (_, n) => t.gate.admit(pay(agentId, n)))))
      .filter(({ reviewId }) => reviewId).length;
  let taken = 0;
  for (let n = 0; n < 8; n++) {
    await t.add(`a/1/${n}`, { parent: "a/1" });
    const opened = await openMany(`a/1/${n}`);
    if (n < 2) assert.ok(opened > 10);
    taken += opened;
  }
  assert.equal(taken + await openMany("a/1"), MAX_PENDING_REVIEWS / 2);
  assert.equal(await openMany("a/2"), MAX_PENDING_REVIEWS / 4);
});

Deno.test("a child's large reviews leave room for its siblings'", async () => {
  await using t = await family();
  const open = async (agentId, n) =>
    (await t.gate.admit(pay(agentId, `${n}`.repeat(MAX_PENDING_CHARS * 0.34)))).reviewId;
  assert.deepEqual([!!await open("a/1", 1), !!await open("a/1", 2), !!await open("a/2", 1)], [true, false, true]);
});

Deno.test("a root and its descendants share one bound on the size of what is under review", async () => {
  await using t = await family();
  const large = "x".repeat(MAX_PENDING_CHARS / 2);
  assert.ok((await t.gate.admit(pay("a/1", large))).reviewId);
  assert.equal((await t.gate.admit(pay("a/2", large))).reviewId, undefined);
});

Deno.test("a root and its descendants share the places for held calls", async () => {
  await using t = await family();
  const withdraw = new AbortController();
  const options = { waitSecs: 120, signal: withdraw.signal };
  const hold = (n) => t.gate.admit(pay(`a/${n % 2 + 1}`, 0), options);
  const calls = Array.from({ length: MAX_HELD_CALLS + 1 }, (_, n) => hold(n));
  const timer = setTimeout(() => withdraw.abort(), 10_000);
  const { reviewState } = await Promise.race(calls);
  const wasWithdrawn = withdraw.signal.aborted;
  clearTimeout(timer);
  withdraw.abort();
  await Promise.all(calls);
  assert.deepEqual([reviewState, wasWithdrawn], ["pending", false]);
});

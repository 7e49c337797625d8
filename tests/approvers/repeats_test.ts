// An approval that lasts for a while.
import assert from "node:assert/strict";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { approversGate, ASK, TWO } from "./people.ts";

const AN_HOUR = { approved: true, for_secs: 3600 };
const pushes = (...targets) => ({ effects: [{ name: "publish", targets, does: "pushes" }] });

/** A gate on which a push to main has been approved for an hour. */
async function lastingGate() {
  const t = await approversGate();
  const { reviewId: id } = await t.call(pushes("main"));
  await t.answer("ann", id, AN_HOUR);
  return { ...t, id, push: async (more) => (await t.call({ ...pushes("main"), ...more })).decision };
}

Deno.test("each repeat is allowed and recorded until the time is up", async () => {
  await using t = await lastingGate();
  assert.equal(await t.push(), "allow");
  t.pass(3599);
  assert.equal(await t.push(), "allow");
  t.pass(1);
  assert.equal(await t.push(), "deny");
  const uses = (await t.records()).filter(({ payload }) => payload.outcome === "allow");
  assert.deepEqual(uses.map(({ payload }) => [payload.review_id, payload.approved_by]), Array(2).fill([t.id, ["ann"]]));
});

Deno.test("a lasting approval covers no other conversation or arguments", async () => {
  await using t = await lastingGate();
  await t.add("a/2", { parent: "a" });
  assert.deepEqual([await t.push({ agentId: "a/2" }), await t.push({ arguments: { n: 2 } })], ["deny", "deny"]);
});

const VOIDERS = {
  "a denial": (t) => t.answer("bob", t.id, { approved: false }),
  "a change of targets": (t) => t.push(pushes("release")),
  "a new policy file": (t) => t.apply({ notify: ["true"] }),
  "a change to the agent's own policy": (t) => t.run(setPolicy, "a", { spendCapUsd: 5 }),
  "a repeat that reports spend": (t) => t.push({ spendUsd: 1 }),
};
for (const [name, change] of Object.entries(VOIDERS)) {
  Deno.test(`a lasting approval ends with ${name}`, async () => {
    await using t = await lastingGate();
    assert.equal(await t.push(), "allow");
    assert.notEqual(await change(t), "allow");
    assert.equal(await t.push(), "deny");
  });
}

Deno.test("an approval cannot last for a discard, an irreversible tool or a priced call", async () => {
  await using t = await approversGate([ASK, { id: "price", tools: ["buy"], review: "true", cost: "1" }]);
  const calls = [
    [{ effects: [{ name: "discard", targets: [], does: "resets" }] }, /discards work/],
    [{ tool: "wipe" }, /irreversible/],
    [{ tool: "buy" }, /has a price/],
  ];
  for (const [call, why] of calls) await assert.rejects(t.answer("ann", (await t.call(call)).reviewId, AN_HOUR), why);
});

Deno.test("an approval lasts a whole number of seconds, up to a day", async () => {
  await using t = await approversGate([ASK], { signed: false });
  const { reviewId: id } = await t.call();
  for (const for_secs of [0, -1, 1.5, NaN, 86_401]) {
    await assert.rejects(t.desk.submit([{ id, approved: true, for_secs }]), /from 1s to 24h/);
  }
});

Deno.test("an approval lasts only as long as its most cautious signer said", async () => {
  await using t = await approversGate([TWO]);
  const { reviewId: id } = await t.call();
  await t.answer("ann", id);
  await t.answer("bob", id, AN_HOUR);
  assert.deepEqual([(await t.call()).decision, (await t.call()).decision], ["allow", "deny"]);
});

Deno.test("an approval cannot last for a discard that the caller did not look for", async () => {
  await using t = await approversGate([{ ...ASK, tools: ["Bash"] }]);
  const { reviewId: id } = await t.call({ tool: "Bash", arguments: { command: "git reset --hard" } });
  await assert.rejects(t.answer("ann", id, AN_HOUR), /discards work/);
});

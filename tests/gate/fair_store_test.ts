// One caller's requests must not hold up a control or another caller.
import assert from "node:assert/strict";
import { bearerOf, issueCredential, newSecret, revokeCredential } from "../../gate/controls/credentials.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { kill } from "../../gate/controls/stop.ts";
import { MemoryBackend } from "../../gate/store/memory_backend.ts";
import { Store } from "../../gate/store/store.ts";
import { testGate } from "./test_gate.ts";

function busyFor(ms) {
  for (const endMs = performance.now() + ms; performance.now() < endMs;);
}

/** Queues slow requests in one lane and then one more request, and counts the slow ones that ran before it. */
async function slowOnesBefore(scheduling) {
  const store = new Store(new MemoryBackend(Date.now), 60);
  let ran = 0;
  let isOver = false;
  const slow = Array.from({ length: 40 }, () => store.write("", () => isOver || busyFor(30) || ++ran, { lane: "a" }));
  const before = await store.write("", () => (isOver = true, ran), scheduling);
  await Promise.all(slow);
  return before;
}

Deno.test("a control waits for one slow request at most", async () => {
  assert.equal(await slowOnesBefore({ isControl: true, lane: "a" }), 1);
});

Deno.test("another lane waits for one slow request at most", async () => {
  assert.equal(await slowOnesBefore({ lane: "b" }), 1);
});

Deno.test("the requests of one lane keep their order", async () => {
  assert.equal(await slowOnesBefore({ lane: "a" }), 40);
});

Deno.test("a control is neither refused nor delayed by a full queue", async () => {
  const store = new Store(new MemoryBackend(Date.now), 60);
  let ran = 0;
  const queued = Array.from({ length: 65_536 }, () => store.write("", () => ++ran));
  const refused = assert.rejects(store.write("", () => {}), /requests are waiting/);
  assert.equal(await store.write("", () => ran, { isControl: true }), 0);
  await Promise.all([...queued, refused]);
});

Deno.test("a long list of tools is sorted in order, in many requests", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["*7"] });
  const tools = Array.from({ length: 2000 }, (_, n) => `t${n}`);
  const query = { agentId: "a", tools, active: true };
  assert.deepEqual((await t.gate.standing(query)).tools, tools.filter((tool) => tool.endsWith("7")));
  const cutShort = t.gate.standing(query);
  await t.run(kill, "a");
  const { denial, tools: left } = await cutShort;
  assert.deepEqual([denial?.code, left], ["killed", []]);
});

Deno.test("no rule is evaluated for a credential that is wrong, another agent's, or known to be revoked", async () => {
  await using t = await testGate();
  const viewOf = (secret) => t.gate.asBearer(bearerOf(secret, ["admission"]));
  const views = {};
  for (const agentId of ["a", "b"]) {
    await t.add(agentId, { tools: ["*"], rules: [{ id: "small", require: "args.n < 5" }] });
    const secret = newSecret("admission");
    await t.run(issueCredential, { id: agentId, agentId, scope: "admission", ttlSecs: 60 }, secret);
    views[agentId] = viewOf(secret);
  }
  async function ask(view) {
    let wasRead = false;
    const args = Object.defineProperty({}, "n", { enumerable: true, get: () => (wasRead = true, 1) });
    return [(await view.admit({ agentId: "a", tool: "x", arguments: args })).code, wasRead];
  }
  assert.deepEqual(await ask(views.a), [undefined, true]);
  assert.deepEqual(await ask(viewOf("wrong")), ["unauthorized", false]);
  assert.deepEqual(await ask(views.b), ["unauthorized", false]);
  await t.run(revokeCredential, "a", ["admission"]);
  await ask(views.a);
  assert.deepEqual(await ask(views.a), ["unauthorized", false]);
});

Deno.test("a call whose signal is already aborted leaves its approval unused", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["*"], irreversible: ["pay"] });
  const call = { agentId: "a", tool: "pay", tracked: true };
  await t.run(settleReview, (await t.gate.admit(call)).reviewId, { approved: true });
  assert.equal((await t.gate.admit(call, { signal: AbortSignal.abort() })).decision, "deny");
  assert.equal((await t.gate.admit(call)).decision, "allow");
});

Deno.test("a long first listing is pinned whole, and closes the listing", async () => {
  await using t = await testGate();
  await t.add("a");
  const listing = (count) => {
    const tools = Array.from({ length: count }, (_, n) => ({ name: `t${n}` }));
    return t.gate.pinTools({ agentId: "a", server: "s", tools, isFirstPage: true, isLastPage: true });
  };
  await listing(2100);
  await listing(2101);
  const pins = await Array.fromAsync(t.gate.reports.rows("pin"));
  assert.deepEqual([pins.length, pins.filter(({ accepted }) => !accepted).map(({ tool }) => tool)], [2101, ["t2100"]]);
});

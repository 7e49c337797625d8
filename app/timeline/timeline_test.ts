import assert from "node:assert/strict";
import { pause } from "../../gate/controls/stop.ts";
import { START_SECS, testGate } from "../../tests/gate/test_gate.ts";
import { Timeline } from "./timeline.ts";

const CALLS = 2400;
const AGENTS = ["a", "a/x", "b"];

/** More records than one window or one listing by agent holds. Call N is made in second N / 100, and names N. */
async function busyGate() {
  const t = await testGate();
  const journal = { keepSecs: 3600 };
  for (const id of ["a", "b"]) await t.add(id, { root: { idleSecs: "none" }, tools: ["read*"], journal });
  await t.add("a/x", { parent: "a" });
  const call = (n) => ({
    agentId: AGENTS[n % 3],
    tool: n % 500 ? "read" : "write",
    arguments: { n, note: `call ${n}.` },
  });
  for (let from = 0; from < CALLS; from += 100) {
    await Promise.all(Array.from({ length: 100 }, (_, at) => t.gate.admit(call(from + at))));
    t.pass(1);
  }
  await t.run(pause, "b");
  return Object.assign(t, { timeline: new Timeline(t.gate) });
}

const CASES = [
  [{ kinds: ["allow", "deny"] }, () => true],
  [{ kinds: ["allow", "deny"], agent: "a" }, (n) => n % 3 < 2],
  [{ kinds: ["deny"] }, (n) => n % 500 === 0],
  [{ kinds: ["allow", "deny"], tool: "wr*", agent: "a/x" }, (n) => n === 1000],
  [{ since: START_SECS + 3, until: START_SECS + 5 }, (n) => n >= 300 && n < 500],
  [{ grep: "CALL 1234." }, (n) => n === 1234],
  [{ grep: "call 12" }, (n) => String(n).startsWith("12")],
  [{ grep: "nowhere" }, () => false],
];

Deno.test("Timeline selects the same events whole, and in pages from either end", async () => {
  await using t = await busyGate();
  for (const [query, isWanted] of CASES) {
    const wanted = Array.from({ length: CALLS }, (_, n) => n).filter(isWanted);
    const numbers = (events) => events.map(({ call }) => call.args.n);
    const whole = await Array.fromAsync(t.timeline.events(query));
    // A slow batch may be committed in another order than it was asked.
    assert.deepEqual(numbers(whole).sort((a, b) => a - b), wanted, JSON.stringify(query));
    for (
      const [order, end, budgetMs] of [["oldest", "after", 250], ["newest", "before", wanted.length > 20 ? 250 : 0]]
    ) {
      const events = [];
      for (let page = {}, isFirst = true; isFirst || page.next; isFirst = false) {
        page = await t.timeline.page(query, { order, [end]: page.next, limit: 333, budgetMs });
        events.push(...page.events);
      }
      assert.deepEqual(numbers(order === "oldest" ? events : events.reverse()), numbers(whole), JSON.stringify(query));
    }
  }
  const [newest] = (await t.timeline.page({ kinds: ["control"] }, { order: "newest", limit: 1 })).events;
  assert.deepEqual([newest.action, newest.agent_id], ["paused", "b"]);
});

Deno.test("Timeline follows a descendant that is newer than the query", async () => {
  await using t = await testGate();
  await t.add("a");
  await t.add("b");
  const timeline = new Timeline(t.gate);
  const stop = new AbortController();
  const events = timeline.follow({ agent: "a", kinds: ["allow"] }, await timeline.head(), { signal: stop.signal });
  const next = events.next();
  await t.ask("b", "read");
  await t.add("kid", { parent: "a" });
  await t.ask("kid", "read");
  assert.equal((await next).value.event.agent_id, "kid");
  stop.abort();
  assert.ok((await events.next()).done);
});

import assert from "node:assert/strict";
import { denialCode, Failure, fingerprint, openGate, openWorkflows, prepareAction } from "../../mod.ts";
import { policyBox } from "../policy/policy_box.ts";
import { eventually, sandbox } from "../sandbox.ts";
import { TICKET } from "../shuttle/fixtures.ts";

const RULES = [
  { id: "small", tools: ["pay"], deny: "args.cents > 9000", reason: "Too much" },
  { id: "big", tools: ["pay"], review: "args.cents > 100" },
];
const never = () => assert.fail("the body ran");

/** A sandbox whose agent `a` has RULES, and the gate on it as `lib`. */
async function embeddedBox() {
  const box = await policyBox();
  const lib = await openGate({ env: box.env });
  await lib.apply(box.write({ a: { tools: ["read", "pay", "wipe"], irreversible: ["wipe"], rules: RULES } }));
  const held = () => eventually(async () => (await lib.pending())[0]);
  return { ...box, lib, held, [Symbol.asyncDispose]: () => lib.close().then(box[Symbol.asyncDispose]) };
}

Deno.test("dispatch() passes results and errors through, and the command line sees how each call ended", async () => {
  await using box = await embeddedBox();
  const { lib } = box;
  const done = await lib.dispatch("a", "read", async () => (await lib.unknownCalls()).map((call) => call.call_id));
  assert.deepEqual(done.result, [done.decision.call_id]);
  const error = new Error("boom");
  await assert.rejects(lib.dispatch("a", "read", () => Promise.reject(error)), (thrown) => thrown === error);
  await lib.close();
  assert.deepEqual((await box.json("calls")).map(({ outcome }) => outcome), ["ok", "error"]);
  assert.equal((await lib.dispatch("a", "read", never)).decision.code, "store_unavailable");
  await box.ok("audit");
});

Deno.test("dispatch() puts a call's arguments in the journal, with its secrets masked", async () => {
  await using box = await embeddedBox();
  await box.lib.apply(box.write({ a: { tools: ["read"], journal: "1d" } }));
  await box.lib.dispatch("a", "read", () => {}, { arguments: { path: "/srv/a", password: "hunter2" } });
  assert.match(await box.ok("log --tool read"), /path=\/srv\/a password=\[masked\]/);
});

Deno.test("dispatch() names the rule that denies, creates no lease, and obeys another process's kill", async () => {
  await using box = await embeddedBox();
  const said = async (...[agent, tool, options]) => (await box.lib.dispatch(agent, tool, never, options)).decision;
  const { code, rule, reason } = await said("a", "pay", { arguments: { cents: 9001 } });
  assert.deepEqual([code, rule, reason], ["purpose_exceeded", "small", "Too much"]);
  for (const options of [{ arguments: { cents: NaN } }, { arguments: [] }, { dest: 5 }, { waitSecs: NaN }]) {
    assert.equal((await said("a", "pay", options)).code, "bad_request");
  }
  assert.equal((await said("stranger", "read")).code, "no_lease");
  assert.deepEqual(await box.lib.status("stranger"), []);
  await box.gate("kill", "--agent", "a");
  assert.equal((await said("a", "read")).code, "killed");
});

Deno.test("concurrent dispatches share commits, and one approval runs one of them", async () => {
  await using box = await embeddedBox();
  await box.lib.approveTool("a", "wipe");
  assert.equal((await box.lib.check("a", "wipe")).decision, "allow");
  const all = (tool, body) => Promise.all(Array.from({ length: 64 }, () => box.lib.dispatch("a", tool, body)));
  assert.equal((await all("wipe", () => {})).filter(({ executed }) => executed).length, 1);
  // Each body counts what is already on record, so those of one commit see the same. A slow batch may be split.
  const seen = await all("read", () => box.evidence().filter(({ payload }) => payload.tool === "read").length);
  const counts = [...new Set(seen.map(({ result }) => result))];
  assert.ok(counts.length <= 8 && counts.at(-1) === 64, String(counts));
});

Deno.test("a held call runs on its approval, and not on a denial or once it is withdrawn", async () => {
  await using box = await embeddedBox();
  const { lib } = box;
  const pay = (cents, body, signal) => lib.dispatch("a", "pay", body, { arguments: { cents }, waitSecs: 60, signal });
  const approved = pay(101, () => "paid");
  const review = await box.held();
  assert.deepEqual(review.arguments, { cents: 101 });
  await box.gate("approve", review.id);
  assert.equal((await approved).result, "paid");

  const denied = pay(102, never);
  await lib.deny((await box.held()).id, "Not today");
  assert.match((await denied).decision.reason, /Not today/);

  const caller = new AbortController();
  const withdrawn = assert.rejects(pay(103, never, caller.signal), { name: "AbortError" });
  const { id } = await box.held();
  caller.abort();
  await Promise.all([lib.approve(id), withdrawn]);
  assert.equal((await pay(103, () => "unused")).result, "unused");
});

Deno.test("dispatchAction() runs the approved arguments once, whatever becomes of the caller's copy", async () => {
  await using box = await embeddedBox();
  const { lib } = box;
  const action = prepareAction("a", "read", { path: "x" });
  const changed = { ...action, arguments: { path: "y" } };
  await assert.rejects(lib.approveAction(changed, fingerprint(action)), { code: "fingerprint_mismatch" });
  await lib.approveAction(action, fingerprint(action));
  assert.equal((await lib.dispatchAction(changed, never)).decision.code, "needs_human");
  assert.equal((await lib.dispatchAction({ ...action, more: 1 }, never)).decision.code, "bad_request");
  const mine = structuredClone(action);
  const running = lib.dispatchAction(mine, ({ path }) => path);
  mine.arguments.path = "y";
  assert.equal((await running).result, "x");
  assert.equal((await lib.dispatchAction(action, never)).decision.code, "needs_human");
  const revoked = prepareAction("a", "read", {});
  await lib.approveAction(revoked, fingerprint(revoked));
  await lib.revokeAction("a", revoked.nonce);
  assert.equal((await lib.dispatchAction(revoked, never)).decision.code, "needs_human");
});

Deno.test("protect() throws a typed denial, and does not run arguments that changed after they were judged", async () => {
  await using box = await embeddedBox();
  const pay = box.lib.protect(({ cents }, note) => `${cents} ${note}`, { agentId: "a", tool: "pay" });
  assert.equal(await pay({ cents: 5, at: new Date() }, "thanks"), "5 thanks");
  assert.equal(denialCode(await pay({ cents: 9001 }).catch((error) => error)), "purpose_exceeded");
  await assert.rejects(pay({ cents: 5, to: new Set(["x"]) }), /not JSON \(Set\)/);
  const args = { cents: 5 };
  const running = pay(args);
  args.cents = 9001;
  await assert.rejects(running, { name: "Denied", code: "bad_request" });
  assert.throws(() => box.lib.protect(function* () {}, { agentId: "a", tool: "pay" }), TypeError);
});

Deno.test("each control takes effect, and a misspelled or mistyped setting is refused", async () => {
  await using box = await embeddedBox();
  const { lib } = box;
  await lib.issue("root", { supervised: true, idleSecs: 600 });
  await lib.policy("root", { tools: ["read"], spend_cap: 2 });
  assert.equal(await lib.registerChild("root", "child"), true);
  await lib.renew("root");
  const steps = [
    [() => lib.pause("root"), "paused"],
    [() => lib.resume("root"), "allow"],
    [() => lib.clip("root", "read"), "purpose_exceeded"],
    [() => lib.resume("root"), "allow"],
    [() => lib.halt(), "paused"],
    [() => lib.unhalt(), "allow"],
    [async () => assert.deepEqual(await lib.spend("child", 2.5), { spentUsd: 2.5, capped: true }), "spend_cap"],
    [() => lib.kill("root"), "killed"],
  ];
  for (const [control, expected] of steps) {
    await control();
    const { decision, code } = await lib.check("child", "read");
    assert.equal(code ?? decision, expected, String(control));
  }
  await assert.rejects(lib.policy("a", { spendCap: 1 }), /'spendCap' is unknown/);
  await assert.rejects(lib.policy("a", { tools: "read" }), Failure);
  await assert.rejects(lib.ensure("b", { idleSecs: "1h" }), /'idleSecs'/);
  const tests = [{ agent: "a", tool: "read", expect: "allow" }];
  await assert.rejects(lib.apply(box.write({ a: { tools: [] } }, { tests })), /nothing was applied/);
  assert.equal((await lib.check("a", "read")).decision, "allow");
});

Deno.test("workflows move in this process as the command line then reads them", async () => {
  await using box = sandbox();
  using workflows = await openWorkflows({ env: box.env });
  assert.equal((await workflows.define(TICKET)).version, 1);
  await Promise.all(["r1", "r2"].map((run) => workflows.start("ticket", run, { agent: "alice" })));
  const data = { commit: "4f2a" };
  const claiming = workflows.advance("r1", { step: "claim", agent: "alice", data, once: "job-1" });
  data.commit = "other";
  assert.equal((await claiming).state, "claimed");
  await assert.rejects(workflows.advance("r1", { step: "claim", agent: "alice" }), { code: "illegal_step" });
  await assert.rejects(workflows.advance("r1", { step: "note", agent: "alice", data: new Map() }), Failure);
  await box.ok("advance r1 --step finish --agent bob");
  const status = await workflows.status("r1");
  assert.deepEqual(JSON.parse(JSON.stringify(status)), JSON.parse(await box.ok("status r1 --json")));
  const [, { record }] = await workflows.history("r1");
  assert.deepEqual([record.data, record.seal.key], [{ commit: "4f2a" }, await workflows.initKey("alice")]);
  assert.deepEqual(await Array.fromAsync(workflows.list({ open: true }), ({ run }) => run), ["r2"]);
  assert.equal((await workflows.cancel("r2", { agent: "alice", reason: "twin" })).cancelled, true);
  await box.ok("audit");
});

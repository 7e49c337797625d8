import assert from "node:assert/strict";
import { START_SECS, testGate } from "../../tests/gate/test_gate.ts";
import { approveAction, approveTool, requireExact, revokeAction } from "../controls/grants.ts";
import { registerChild, renew } from "../controls/leases.ts";
import { setPolicy } from "../controls/set_policy.ts";
import { reportSpend } from "../controls/spend.ts";
import { clip, kill, pause, resume, setHalted } from "../controls/stop.ts";
import { callOf, fingerprintOf } from "../model/exact_action.ts";

const ALL = { tools: ["*"] };
const CHILD = { parent: "a" };
const ask = (agent, tool, expected, more) => async (t) => assert.equal(await t.ask(agent, tool, more), expected);
const run = (control, ...args) => (t) => t.run(control, ...args);
const fails = (code, control, ...args) => (t) => assert.rejects(t.run(control, ...args), { code });
const add = (id, policy) => (t) => t.add(id, policy);
const pass = (secs) => (t) => t.pass(secs);
const stateIs = (id, state) => async (t) => assert.equal((await t.lease(id)).state, state);

const ACTION = {
  ...{ version: 1, agent_id: "a", tool: "pay", dest: "bank.test" },
  ...{ arguments: { cents: 5 }, nonce: "n1", expires_at: START_SECS + 30 },
};
const approved = run(approveAction, ACTION, fingerprintOf(ACTION));
const present = (expected, change = {}) => async (t) =>
  assert.equal((await t.gate.admit(callOf({ ...ACTION, ...change }))).code ?? "allow", expected);

const CASES = {
  "denies an unknown agent, and malformed names": [
    add("a", ALL),
    ask("b", "x", "no_lease"),
    ask("a b", "x", "no_lease"),
    ask("a", "x ", "no_lease"),
    ask("a", "*", "no_lease"),
  ],
  "denies a lease with no tools list anywhere above it": [
    add("a", {}),
    add("b", CHILD),
    ask("a", "x", "policy_required"),
    ask("b", "x", "policy_required"),
    run(setPolicy, "a", { tools: ["x"] }),
    ask("b", "x", "allow"),
    ask("b", "x", "policy_required", { mcp: true }),
  ],
  "opens default tools outside MCP only, until a list is set": [
    add("a", { root: { defaultTools: ["*"] } }),
    ask("a", "x", "allow"),
    ask("a", "x", "policy_required", { mcp: true }),
    run(setPolicy, "a", { tools: [] }),
    ask("a", "x", "purpose_exceeded"),
  ],
  "matches tools exactly or by pattern": [
    add("a", { tools: ["read_*", "ls", "__proto__"] }),
    ask("a", "read_file", "allow"),
    ask("a", "Read_file", "purpose_exceeded"),
    ask("a", "lsof", "purpose_exceeded"),
    ask("a", "constructor", "purpose_exceeded"),
    run(clip, "a", "__proto__"),
    ask("a", "__proto__", "purpose_exceeded"),
  ],
  "judges every destination": [
    add("a", { ...ALL, dest: ["Api.test", "*.example.com", "kelvin.test"], offlineTools: ["calc"] }),
    ask("a", "get", "allow", { dest: "API.TEST" }),
    ask("a", "get", "allow", { dest: "a.b.example.com" }),
    ...["example.com", ".example.com", "evilexample.com", "evil.test/.example.com", "evil.test:1#.example.com"]
      .map((dest) => ask("a", "get", "purpose_exceeded", { dest })),
    ask("a", "get", "purpose_exceeded", { dest: "\u212Aelvin.test" }),
    ask("a", "get", "purpose_exceeded", { dest: ["api.test", "evil.test"] }),
    ask("a", "get", "purpose_exceeded"),
    ask("a", "calc", "allow"),
    ask("a", "calc", "purpose_exceeded", { dest: "evil.test" }),
  ],
  "slides on activity, denied or not, and never after expiry": [
    add("a", { tools: ["x"] }),
    pass(59),
    ask("a", "y", "purpose_exceeded"),
    pass(59),
    ask("a", "x", "allow"),
    pass(60),
    ask("a", "x", "lease_expired"),
    ask("a", "x", "lease_expired"),
    run(resume, "a"),
    ask("a", "x", "allow"),
  ],
  "keeps a lease ended when the clock is set back": [
    add("a", ALL),
    pass(60),
    ask("a", "x", "lease_expired"),
    pass(-50),
    ask("a", "x", "lease_expired"),
  ],
  "never expires a lease with no idle time, or its child": [
    add("a", { ...ALL, root: { idleSecs: "none" } }),
    add("b", CHILD),
    pass(1e8),
    ask("b", "x", "allow"),
  ],
  "does not let a child's activity renew its parent": [
    add("a", ALL),
    add("b", CHILD),
    pass(40),
    ask("b", "x", "allow"),
    pass(20),
    ask("b", "x", "lease_expired"),
  ],
  "ends a lineage at its deadline, whatever its activity": [
    add("a", { ...ALL, root: { deadlineAt: START_SECS + 70 } }),
    add("b", CHILD),
    pass(50),
    ask("a", "x", "allow"),
    ask("b", "x", "allow"),
    pass(20),
    ask("b", "x", "deadline_exceeded"),
    fails("bad_request", resume, "a"),
  ],
  "extends a supervised lineage only by renewal, and revives nothing": [
    add("a", { ...ALL, root: { supervised: true } }),
    add("b", CHILD),
    pass(50),
    run(renew, "a"),
    pass(59),
    ask("b", "x", "allow"),
    pass(1),
    ask("b", "x", "lease_expired"),
    fails("bad_request", renew, "a"),
    fails("bad_request", resume, "a"),
  ],
  "denies a child whose parent is paused, also one registered meanwhile": [
    add("a", ALL),
    run(pause, "a"),
    add("b", CHILD),
    ask("b", "x", "paused"),
    run(resume, "a"),
    ask("b", "x", "allow"),
  ],
  "gives a child no more than any ancestor": [
    add("a", { tools: ["x", "y", "z"], irreversible: ["z"] }),
    add("b", { ...CHILD, ...ALL }),
    add("c", { parent: "b", ...ALL }),
    run(clip, "a", "y"),
    run(approveTool, "a", "z"),
    ask("c", "x", "allow"),
    ask("c", "w", "purpose_exceeded"),
    ask("c", "y", "purpose_exceeded"),
    ask("c", "z", "needs_human"),
  ],
  "makes a kill final for the whole subtree": [
    add("a", ALL),
    add("b", CHILD),
    add("other", ALL),
    run(kill, "a"),
    add("a", {}),
    add("late", CHILD),
    ...["a", "b", "late"].map((id) => ask(id, "x", "killed")),
    ask("other", "x", "allow"),
    fails("killed", resume, "a"),
    fails("killed", setPolicy, "b", ALL),
    fails("bad_request", registerChild, { parentId: "other", childId: "b" }),
  ],
  "halts every agent, new ones too, and leaves each one's own state": [
    add("a", ALL),
    run(pause, "a"),
    run(setHalted, true),
    add("new", ALL),
    ask("new", "x", "paused"),
    run(setHalted, false),
    ask("new", "x", "allow"),
    ask("a", "x", "paused"),
  ],
  "reaches a cap of 1 with ten reports of 0.1 over a subtree": [
    add("a", { ...ALL, spendCapUsd: 1 }),
    add("b", CHILD),
    add("c", CHILD),
    ...Array(9).fill(run(reportSpend, "b", 0.1)),
    run(kill, "b"),
    ask("c", "x", "allow"),
    run(reportSpend, "c", 0.1),
    ask("c", "x", "spend_cap"),
    run(resume, "a"),
    ask("c", "x", "spend_cap"),
    stateIs("a", "paused"),
    run(setPolicy, "a", { spendCapUsd: 2 }),
    ask("c", "x", "paused"),
    run(resume, "a"),
    ask("c", "x", "allow"),
    fails("bad_request", reportSpend, "c", -1),
  ],
  "uses a one-shot once, and not on a denial or a dry run": [
    add("a", { ...ALL, irreversible: ["rm"] }),
    ask("a", "rm", "needs_human"),
    run(approveTool, "a", "rm"),
    run(approveTool, "a", "rm"),
    run(pause, "a"),
    ask("a", "rm", "paused"),
    run(resume, "a"),
    async (t) => assert.equal((await t.gate.check({ agentId: "a", tool: "rm" })).decision, "allow"),
    ask("a", "rm", "allow"),
    ask("a", "rm", "needs_human"),
  ],
  "admits an exact action once, and no other": [
    add("a", ALL),
    add("b", CHILD),
    present("needs_human"),
    approved,
    ask("a", "pay", "needs_human"),
    ask("b", "pay", "needs_human"),
    fails("bad_request", approveTool, "b", "pay"),
    ...[{ arguments: { cents: 6 } }, { dest: "Bank.test" }, { dest: null }, { tool: "pay2" }, { nonce: "n2" }]
      .map((change) => present("needs_human", change)),
    present("needs_human", { agent_id: "b" }),
    present("needs_human", { expires_at: ACTION.expires_at + 1 }),
    present("allow"),
    present("needs_human"),
    fails("bad_request", approveAction, ACTION, fingerprintOf(ACTION)),
    run(requireExact, "a", { tool: "pay", required: false }),
    ask("a", "pay", "allow"),
  ],
  "denies a revoked action": [add("a", ALL), approved, run(revokeAction, "a", "n1"), present("needs_human")],
  "denies an action past its own expiry, on a live lease": [add("a", ALL), approved, pass(30), present("needs_human")],
  "keeps a grant through a denial": [
    add("a", ALL),
    approved,
    run(clip, "a", "pay"),
    present("purpose_exceeded"),
    run(resume, "a"),
    present("allow"),
  ],
  "counts a limit and reserves a cost over descendants": [
    add("a", {
      ...ALL,
      spendCapUsd: 1,
      rules: [{ id: "rate", tools: ["mail"], limit: { calls: 2, perSecs: 10 } }, {
        id: "price",
        tools: ["buy"],
        cost: "args.usd",
      }],
    }),
    add("b", CHILD),
    ask("a", "mail", "allow"),
    ask("b", "mail", "allow"),
    ask("b", "mail", "rate_limited"),
    pass(10),
    ask("b", "mail", "allow"),
    ask("b", "buy", "allow", { arguments: { usd: 0.7 } }),
    ask("b", "buy", "spend_cap", { arguments: { usd: 0.31 } }),
    ask("b", "buy", "allow", { arguments: { usd: 0.3 } }),
    ask("a", "mail", "spend_cap"),
  ],
  "works facts out again when the rules have changed": [
    add("a", { ...ALL, rules: [{ id: "small", require: "args.n < 10.0" }] }),
    ask("a", "x", "allow", { arguments: { n: 5 } }),
    run(setPolicy, "a", { rules: [{ id: "small", require: "args.n < 2.0" }] }),
    ask("a", "x", "purpose_exceeded", { arguments: { n: 5 } }),
  ],
  "denies a lineage that has lost a link": [
    add("a", ALL),
    add("b", { ...CHILD, ...ALL }),
    run((ledger) => ledger.delete("lease", "a")),
    ask("b", "x", "store_unavailable"),
  ],
};

for (const [behaviour, steps] of Object.entries(CASES)) {
  Deno.test(`decide() ${behaviour}`, async () => {
    await using t = await testGate();
    for (const [index, step] of steps.entries()) {
      await Promise.resolve(step(t)).catch((cause) => assert.fail(`step ${index + 1}: ${cause.message}`));
    }
  });
}

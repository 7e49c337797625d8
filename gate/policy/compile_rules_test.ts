import assert from "node:assert/strict";
import * as fc from "fast-check";
import { compileRules } from "./compile_rules.ts";

const call = (args, more) => ({ agentId: "a", tool: "t", dests: [], cwd: undefined, args, ...more });
const judge = async (rule, args, more) => (await compileRules([{ id: "r", ...rule }]))(call(args, more));
const NOTHING = { reviews: [], costs: [], limits: [] };

Deno.test("compileRules() gives each kind of rule its effect", async () => {
  const denied = { ...NOTHING, denial: { rule: "r", code: "purpose_exceeded", reason: "why" } };
  const limit = { calls: 2, perSecs: 60 };
  const cases = [
    [{ require: "args.n == 5" }, NOTHING],
    [{ require: "args.n == 6", reason: "why" }, denied],
    [{ deny: "args.n == 6 // a comment" }, NOTHING],
    [{ deny: "args.n in [4, 5] && agent == 'a' && tool == 't'", reason: "why" }, denied],
    [{ deny: "true", tools: ["other", "u*"] }, NOTHING],
    [{ deny: "true", tools: ["other", "*"], reason: "why" }, denied],
    [{ deny: "args.?force.orValue(false) || has(args.hard)" }, NOTHING],
    [{ review: "args.n > 5" }, NOTHING],
    [{ review: "args.n > 4", reason: "why" }, { ...NOTHING, reviews: [{ rule: "r", reason: "why" }] }],
    [{ cost: "args.n / 100" }, { ...NOTHING, costs: [{ rule: "r", usd: 0.05 }] }],
    [{ cost: "1 + args.n / 2 * 3 - 1" }, { ...NOTHING, costs: [{ rule: "r", usd: 7.5 }] }],
    [{ cost: "2" }, { ...NOTHING, costs: [{ rule: "r", usd: 2 }] }],
    [{ limit }, { ...NOTHING, limits: [{ rule: "r", ...limit }] }],
  ];
  for (const [rule, facts] of cases) assert.deepEqual(await judge(rule, { n: 5 }), facts, JSON.stringify(rule));
});

Deno.test("compileRules() holds a limit of 10 against every other value and type", async () => {
  const beyond = [11, 10.000001, 1e308, Infinity, "11", "9", "", null, true, [9], { n: 9 }, undefined];
  for (const rule of [{ require: "args.n <= 10" }, { deny: "args.n > 10" }]) {
    for (const n of [10, 0, 9.5]) assert.equal((await judge(rule, { n })).denial, undefined);
    for (const n of beyond) assert.equal((await judge(rule, { n })).denial?.code, "purpose_exceeded", `${n}`);
    assert.equal((await judge(rule, undefined)).denial.reason, "the call came with no arguments");
  }
});

Deno.test("compileRules() lets no value past a comparison by giving it another type", async () => {
  const slips = [
    [{ deny: "args.v == 11" }, ["11", [11], true]],
    [{ deny: "false || args.v == true" }, ["true", 1]],
    [{ review: "args.?v.orValue(false) == true" }, ["yes"]],
    [{ require: "args.v != 'prod'" }, [["prod"], { name: "prod" }]],
    [{ deny: "args.v in [22, 23]" }, ["22"]],
    [{ deny: "22 in args.v" }, [[80, "22"]]],
    [{ deny: "args.v.exists(port, port == 22)" }, [[80, "22"]]],
  ];
  for (const [rule, values] of slips) {
    for (const v of values) {
      assert.match((await judge(rule, { v })).denial?.reason ?? "allowed", /wrong type/, JSON.stringify([rule, v]));
    }
  }
  const sound = ["args.v == null", "args.v in [0, 'none']", "args.v in []", "args.none == 1", "'x' in args"];
  for (const deny of sound) assert.deepEqual(await judge({ deny }, { v: 5, none: null }), NOTHING, deny);
});

Deno.test("compileRules() denies with the cause of an error, and never with a value", async () => {
  const cases = [
    [{ review: "args.none > 1" }, "args.none is missing"],
    [{ review: "args.list[3] == 'x'" }, "args.list[3] is missing"],
    [{ deny: "args[args.s] == 1" }, "args[args.s] is missing"],
    [{ deny: "args.s > 1", reason: "Too big" }, "Too big (a value has the wrong type in args.s > 1)"],
    [{ deny: "bool(args.s)" }, "bool conversion error in bool(args.s)"],
    [{ deny: "dest == 'x'" }, "the call came with no destination"],
    [{ deny: "args.s" }, "its value is neither true nor false"],
    [{ deny: "args.list.matches('a')" }, "matches(): the value is not a string"],
    [{ deny: "args.s.matches(args.s)" }, "matches() takes its pattern as a quoted string"],
    [{ deny: "timestamp(0).getHours(args.s) == 1" }, "it could not be evaluated"],
    [{ deny: "1 +" }, "it could not be evaluated"],
  ];
  for (const [rule, reason] of cases) {
    const { denial } = await judge(rule, { s: "SECRET", list: ["SECRET"] });
    assert.deepEqual(denial, { rule: "r", code: "purpose_exceeded", reason });
  }
});

Deno.test("compileRules() denies a cost that is negative, not finite or not a number", async () => {
  for (const cost of ["-0.01", "args.n / 0", "0.0 / 0.0", "'3'", "args.none", "true"]) {
    assert.equal((await judge({ cost }, { n: 5 })).denial?.code, "spend_cap", cost);
  }
});

Deno.test("compileRules() reads arguments that are named like an object's own members", async () => {
  const args = JSON.parse('{"constructor": 1, "__proto__": {"x": 1}, "deep": [{"constructor": "c"}]}');
  const require = "args['constructor'] == 1 && !has(args.x) && !has(args.toString) && size(args.deep[0]) == 1";
  assert.deepEqual(await judge({ require }, args), NOTHING);
});

Deno.test("compileRules() denies when a name that a rule reads is also sent in another case", async () => {
  const rule = { require: "args.size < 10 && !has(args.opts.force) && !('dryRun' in args)" };
  const plain = { size: 1, opts: {}, env: { proxy: 1, PROXY: 2 } };
  assert.deepEqual(await judge(rule, plain), NOTHING);
  for (const more of [{ Size: 99 }, { "\u017fize": 99 }, { opts: { FORCE: true } }, { dryrun: true }]) {
    assert.match((await judge(rule, { ...plain, ...more })).denial.reason, /differs only in case/);
  }
});

Deno.test("compileRules() gives the same facts for any order of the rules", async () => {
  const rules = [
    { id: "a", cost: "args.n" },
    { id: "b", deny: "args.n < -1" },
    { id: "c", require: "args.n > -2" },
    { id: "d", review: "true" },
    { id: "e", review: "args.n > 0" },
    { id: "f", limit: { calls: 1, perSecs: 1 } },
    { id: "g", limit: { calls: 2, perSecs: 9 } },
  ];
  const expected = await compileRules(rules);
  assert.equal(expected(call({ n: -3 })).denial.rule, "b");
  const shuffled = fc.shuffledSubarray(rules, { minLength: rules.length });
  const property = fc.asyncProperty(shuffled, fc.integer({ min: -3, max: 3 }), async (order, n) => {
    assert.deepEqual((await compileRules(order))(call({ n })), expected(call({ n })));
  });
  await fc.assert(property, { seed: 1 });
});

Deno.test("matches() does not backtrack", async () => {
  const rule = { deny: "args.s.matches('^(a+)+$')" };
  assert.equal((await judge(rule, { s: `${"a".repeat(5000)}!` })).denial, undefined);
  assert.deepEqual((await judge(rule, { s: "aaa" })).denial, { rule: "r", code: "purpose_exceeded" });
  assert.match((await judge(rule, { s: "b".repeat(16 << 20) })).denial.reason, /longer than/);
});

Deno.test("compileRules() refuses work that grows faster than the arguments, and judges the next call afresh", async () => {
  const list = Array.from({ length: 200_000 }, (_, index) => index);
  const large = { list, text: "a".repeat(4 << 20), part: `${"a".repeat(1 << 20)}b`, span: "1".repeat(50_000) };
  const small = { list: [1], text: "a", part: "b", span: "1s" };
  const sources = [
    "args.list.all(x, args.list.all(y, x + y >= 0))",
    "args.list.all(x, x in args.list)",
    "args.list.all(x, args.list.exists(y, y < 0) || true)",
    "size(args.list.map(x, args.list + args.list)) > 0",
    "args.list.all(x, !args.text.contains('c'))",
    "args.text.lastIndexOf(args.part) < 0",
    "duration(args.span) < duration('1h')",
  ];
  for (const require of sources) {
    const facts = await compileRules([{ id: "r", require }]);
    assert.equal(facts(call(large)).denial?.reason, "the arguments take too much work to check", require);
    assert.equal(facts(call(small)).denial, undefined, require);
  }
  const linear = "args.list.all(x, x >= 0) && !args.text.contains('c')";
  assert.equal((await judge({ require: linear }, { ...large, list: list.slice(0, 20_000) })).denial, undefined);
});

Deno.test("a rule may read a command's words up to a substitution, and no further", async () => {
  const args = { line: "git push $(cat flags)" };
  assert.deepEqual(await judge({ require: "commands(args.line).all(c, c[0] in ['git', 'cat'])" }, args), NOTHING);
  assert.deepEqual(await judge({ require: "commands(args.line)[0][1] == 'push'" }, args), NOTHING);
  const reads = [
    "'--force' in c",
    "c[2] == 'x'",
    "size(c) > 9",
    "c == ['a']",
    "c.exists(w, w == 'x')",
    "c.join() == ''",
  ];
  for (const read of [...reads, "c[?2].hasValue()", "c in [['a']]"]) {
    const { denial } = await judge({ deny: `commands(args.line).exists(c, ${read})` }, args);
    assert.match(denial?.reason ?? "allowed", /another command's output/, read);
  }
});

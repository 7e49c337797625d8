import assert from "node:assert/strict";
import { parsePolicy } from "../policy/parse_policy.ts";
import { runTests } from "./run_policy_tests.ts";

Deno.test("runTests() starts each test afresh, and holds it to the code and the rule that it names", async () => {
  const rules = [{ id: "price", cost: "2" }, { id: "rate", tools: ["mail"], limit: { calls: 1, per: "1h" } }];
  const cases = [
    [{ tool: "pay", repeat: 3, expect: "spend_cap", rule: "price" }, true],
    [{ tool: "pay", repeat: 2, expect: "allow" }, true],
    [{ tool: "mail", repeat: 2, expect: "deny" }, true],
    [{ tool: "mail", expect: "allow" }, true],
    [{ tool: "mail", expect: "deny" }, false],
    [{ tool: "mail", repeat: 2, expect: "spend_cap" }, false],
    [{ tool: "mail", repeat: 2, expect: "deny", rule: "price" }, false],
  ];
  const tests = cases.map(([test]) => ({ agent: "kid", ...test }));
  const text = JSON.stringify({ agents: { kid: { parent: "a" }, a: { tools: ["*"], spend_cap: 5, rules } }, tests });
  const results = await runTests(await parsePolicy(text, "p"));
  assert.deepEqual(results.map(({ passed }) => passed), cases.map(([, passed]) => passed));
});

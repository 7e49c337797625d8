import assert from "node:assert/strict";
import { jsonSchema } from "./json_schema.ts";
import { parsePolicy } from "./parse_policy.ts";

const withAgent = (body) => `{"agents": {"coder": {\n${body}\n}}}`;
const withRule = (body) => withAgent(`"rules": [{"id": "r",\n${body}\n}]`);
const refusal = (text) => parsePolicy(text, "p.jsonc").then(() => "accepted", (error) => error.message);

Deno.test("parsePolicy() refuses each mistake with its place and a way out", async () => {
  const cases = [
    ["[]", "1:1: the file must be an object"],
    ["{}", "1:1: 'agents' is missing"],
    ['{"agents": []}', "1:2: 'agents' must be an object"],
    ['{"agents": {"a": []}}', "1:13: 'a' must be an object"],
    ['{"agents": {"a b": {}}}', "1:13: 'a b' must be 1 to 128 of"],
    ['{"agents": {"constructor": {}}}', "1:2: 'agents' cannot contain an agent named"],
    ['{"version": 2, "later": 1}', "1:2: 'version' is 2, but this program reads policy files up to version 1"],
    ['{"agents": {}, "notify": "page-me"}', "1:16: 'notify' must be a list of a program and its arguments"],
    ['{"agents": {}, "notify": ["./page-me"]}', "1:16: 'notify' must give its program's path in full"],
    [withAgent('"tool": []'), "2:1: 'tool' is not a known key; did you mean 'tools'?"],
    [withAgent('"budget": 1'), "2:1: 'budget' is not a known key; the keys here are parent, idle,"],
    [withAgent('"tools": [], "tools": ["*"]'), "2:14: the key 'tools' is repeated"],
    [withAgent('"tools": "a,b"'), "2:1: 'tools' must be a list"],
    [withAgent('"tools": ["a", "b, c"]'), "2:16: item 2 of 'tools' must be a name of 1 to 512"],
    [withAgent('"irreversible": ["cre\u0301er"]'), "2:18: item 1 of 'irreversible' must be a name of 1 to 512"],
    [withAgent('"pin_ignore": {"a": [""]}'), "2:22: item 1 of 'a' must be a path"],
    [withAgent('"spend_cap": "5"'), "2:1: 'spend_cap' must be a number of dollars"],
    [withAgent('"spend_cap": 1e999'), "2:1: 'spend_cap' must be a number of dollars"],
    [withAgent('"idle": 60'), `2:1: 'idle' must be "none" or a duration`],
    [
      withAgent('"parent": "codre"'),
      "2:1: 'parent' is 'codre', which is not an agent of this file; did you mean 'coder'?",
    ],
    [withAgent('"parent": "coder"'), "2:1: 'parent' makes 'coder' its own ancestor"],
    [withRule('"reason": "x"'), "2:11: item 1 of 'rules' does nothing"],
    [withRule('"deny": "true"}, {"id": "r", "deny": "true"'), "3:19: 'id' repeats 'r'"],
    [withRule('"deny": "true", "tools": []'), "3:17: 'tools' is empty"],
    [withRule('"requires": "true"'), "3:1: 'requires' is not a known key; did you mean 'require'?"],
    [withRule('"review": false'), "3:1: 'review' must be true, or an expression in double quotes"],
    [withRule('"effects": ["secrets"], "deny": true'), "3:13: item 1 of 'effects' must be one of discard,"],
    [withRule('"effects": [], "deny": true'), "3:1: 'effects' is empty"],
    [withRule('"tools": ["refund"], "effects": ["root"], "deny": true'), "3:1: 'tools' has no shell or file tool"],
    [withRule('"programs": [{"run": "a -f", "effect": "root", "does": "x"}]'), "3:15: 'run' cannot have flags"],
    [
      withRule('"deny": true, "programs": [{"run": "a", "effect": "root", "does": "x"}]'),
      "3:41: 'effect' is 'root', which",
    ],
    [withRule('"limit": {"calls": 1.5, "per": "1h"}'), "3:11: 'calls' must be a whole number"],
    [withRule('"limit": {"calls": 1, "per": "hour"}'), "3:23: 'per' must be a duration"],
    [
      '{"agents": {"coder": {}}, "tests": [\n{"agent": "codr", "tool": "t", "expect": "deny"}]}',
      "2:2: 'agent' is 'codr'",
    ],
    [
      '{"agents": {"a": {}}, "tests": [{"agent": "a", "tool": "t",\n"expect": "alow"}]}',
      "2:1: 'expect' must be one of",
    ],
  ];
  for (const [text, start] of cases) {
    const message = await refusal(text);
    assert.ok(message.startsWith(`p.jsonc:${start}`), `${text}\n${message}`);
  }
});

Deno.test("parsePolicy() refuses a bad expression, and says what was probably meant", async () => {
  const cases = [
    ["deny", "", /is empty/],
    ["deny", "args.n >", /not valid CEL at character 9/],
    ["deny", "true) || (false", /not valid CEL at character 5/],
    ["deny", "arg.n > 1", /did you mean 'args'\?/],
    ["deny", "cents > 1", /write args\.cents for an argument/],
    ["deny", "args.path.endWith('x')", /did you mean 'endsWith'\?/],
    ["require", "withn(args.path, '/')", /did you mean 'within'\?/],
    ["require", "within(args.path)", /check the number and types of its arguments/],
    ["deny", "args.n = 1", /compare with ==/],
    ["deny", "args.a and args.b", /write &&/],
    ["deny", "args.a == ‘x’", /plain quotes/],
    ["deny", "args.a.matches('\\d')", /raw string/],
    ["deny", "args.a.matches('(?=x)')", /takes RE2 syntax/],
    ["deny", "args.a.matches(args.b)", /pattern as a quoted string/],
    ["require", "host(args.url)", /must give true or false/],
    ["require", "within(args.path, '~/repo')", /root in full/],
    ["deny", "tool == '\ud800'", /half of a surrogate pair/],
    ["cost", "args.n > 1", /must give a number/],
  ];
  for (const [kind, source, advice] of cases) {
    const message = await refusal(withRule(`"${kind}": ${JSON.stringify(source)}`));
    assert.ok(message.startsWith(`p.jsonc:3:1: '${kind}' `), message);
    assert.match(message, advice);
  }
});

Deno.test("parsePolicy() lists several mistakes at once, up to a limit", async () => {
  const lines = (await refusal(withAgent(`"tools": [${Array(30).fill(1)}]`))).split("\n");
  assert.deepEqual([lines.length, lines.at(-1)], [21, "and 10 more"]);
});

Deno.test("jsonSchema() describes every level of the file", () => {
  const { properties, required } = jsonSchema();
  const rule = properties.agents.additionalProperties.properties.rules.items;
  assert.deepEqual([required, rule.required, rule.additionalProperties], [["agents"], ["id"], false]);
  assert.deepEqual(rule.properties.limit.required, ["calls", "per"]);
  assert.match(rule.properties.review.description, /a person must approve/);
});

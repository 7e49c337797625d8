import assert from "node:assert/strict";
import { checkExpression } from "./check_expression.ts";
import { loadExpressions } from "./load_expressions.ts";

const language = await loadExpressions([]);
const valueOf = (source, x) =>
  language.compile(source)(language.scopeOf({ agentId: "a", tool: "t", dests: [], args: { x }, cwd: undefined }));

Deno.test("a conversion of a value that CEL does not take is an error", () => {
  const cases = {
    "int(args.x)": ["", "0b1", "0o7", "0X10", "1.0", " 1", 1e99, -1e99, 2 ** 63],
    "uint(args.x)": ["", "0b1", "+1", -0.5],
    "double(args.x)": ["", "0x10", "0b1", "1e999", "NaN", "1 "],
    "duration(args.x)": ["s", ".s", "1hm"],
    "timestamp(args.x)": [
      "2024-02-30T00:00:00Z",
      "2024-01-01T00:00:00.0",
      "January 1, 2024 10:00",
      "2024-01-01T24:00:00Z",
    ],
    "-int(args.x)": ["-9223372036854775808"],
    "int(args.x) / -1": ["-9223372036854775808"],
    "timestamp(args.x) + duration('48h')": ["9999-12-31T00:00:00Z"],
    "args.x.substring(2)": ["😀"],
    "args.x.indexOf('', 9)": ["a"],
    "string(b'\\xff') + args.x": [""],
    "args.x in {'constructor': 1}": ["constructor"],
    "{'a': 1, 'a': 2}[args.x]": ["a"],
    "bytes(args.x).json()": ['{"a":1,"a":2}'],
  };
  for (const [source, values] of Object.entries(cases)) {
    for (const x of values) assert.throws(() => valueOf(source, x), { code: "rule_error" }, `${source} of ${x}`);
  }
});

Deno.test("functions give the values that CEL specifies", () => {
  for (
    const [source, x, value] of [
      ["int(args.x)", "-012", -12n],
      ["int(args.x)", -2.9, -2n],
      ["double(args.x)", "-.5e1", -5],
      ["args.x.lowerAscii()", "AÉ\u212a", "aÉ\u212a"],
      ["args.x.upperAscii()", "aß\u017f", "Aß\u017f"],
      ["args.x.trim()", "\u0085 a\ufeff", "a\ufeff"],
      ["args.x.indexOf('b')", "😀b", 1n],
      ["args.x.indexOf('z')", "😀b", -1n],
      ["args.x.indexOf('b', 2)", "😀bb", 2n],
      ["args.x.lastIndexOf('b')", "😀b😀b", 3n],
      ["args.x.lastIndexOf('b', 2)", "😀😀bb", 2n],
      ["args.x.substring(1, 2)", "😀😁b", "😁"],
      ["args.x.split('')", "😀b", ["😀", "b"]],
      ["args.x.split('', 2)", "😀bc", ["😀", "bc"]],
      ["args.x > '\\uffff'", "😀", true],
      ["args.x < 'ab' && args.x <= 'a' && !(args.x < 'a')", "a", true],
      ["duration(args.x) + duration('0s') == duration('-0.5s')", "-0.5s", true],
      ["duration(args.x).getHours()", "2h30m", 2n],
      ["timestamp(args.x).getHours('+05:30')", "2024-03-10T00:00:00Z", 5n],
      ["timestamp(args.x).getDayOfYear()", "2024-07-01T00:00:00Z", 182n],
      ["bytes(args.x).json().a", '{"a":1}', 1],
    ]
  ) assert.deepEqual(valueOf(source, x), value, source);
});

Deno.test("a rule is refused for a character in a string that cannot be seen", () => {
  for (const [hidden, code] of [["\u00a0", "00a0"], ["\u200b", "200b"], ["\u202f", "202f"], ["\u00ad", "00ad"]]) {
    const problem = checkExpression(language, "deny", `args.x.contains('rm${hidden}-rf')`);
    assert.match(problem, new RegExp(`U\\+${code.toUpperCase()}.* at character 20.*\\\\u${code}`));
  }
});

Deno.test("such a character may be escaped, or stand in a comment", () => {
  assert.equal(checkExpression(language, "deny", "args.x == 'http://a\\u00a0é' // it's\u00a0fine"), undefined);
});

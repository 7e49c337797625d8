import assert from "node:assert/strict";
import { integer, optional, text, toggle, withDefault } from "./flags.ts";
import { asksForHelp, parseInputs } from "./parse_inputs.ts";

const COMMAND = {
  args: { run: optional(text("RUN", "")) },
  flags: {
    agentId: optional(text("ID", "")),
    count: withDefault(integer("", -5, 5), "1"),
    json: toggle(""),
    wait: optional({ ...text("TIME", ""), inferEmpty: true }),
  },
};
const parse = (words, { command = COMMAND, lastFlagWins = false } = {}) =>
  parseInputs(words, command, { lastFlagWins });

const READS = [
  [[], {}],
  [["--agent-id", "a", "r"], { agentId: "a", run: "r" }],
  [["--agent-id=a=b\nc"], { agentId: "a=b\nc" }],
  [["--agent-id="], { agentId: "" }],
  [["--agent-id", "--force is bad"], { agentId: "--force is bad" }],
  [["--count", "-2"], { count: -2 }],
  [["--json", "r"], { json: true, run: "r" }],
  [["--json=false"], {}],
  [["--wait", "--json"], { wait: "", json: true }],
  [["--", "--json"], { run: "--json" }],
];

for (const [words, expected] of READS) {
  Deno.test(`parseInputs() reads ${JSON.stringify(words)}`, () => {
    assert.deepEqual(parse(words).values, { count: 1, json: false, ...expected });
  });
}

const MISTAKES = [
  [["--agent-di", "a"], "unknown flag --agent-di; did you mean '--agent-id'?"],
  [["--agent-id", "--json"], "--agent-id needs a value"],
  [["--json", "--json"], "--json is given twice"],
  [["--count", "9"], '--count cannot be "9": expected a whole number from -5 to 5'],
  [["r", "s"], 'unexpected argument "s"'],
];

for (const [words, message] of MISTAKES) {
  Deno.test(`parseInputs() refuses ${JSON.stringify(words)}`, () => assert.throws(() => parse(words), { message }));
}

Deno.test("parseInputs() keeps the last value of a repeated flag when asked to", () => {
  assert.equal(parse(["--count", "2", "--count", "3"], { lastFlagWins: true }).values.count, 3);
});

Deno.test("parseInputs() gives the words after -- to a command's rest", () => {
  const { values, rest } = parse(["r", "--", "ls", "-l"], { command: { ...COMMAND, rest: text("COMMAND", "") } });
  assert.deepEqual([values.run, rest], ["r", ["ls", "-l"]]);
});

Deno.test("asksForHelp() ignores a flag that belongs to the command after --", () => {
  assert.deepEqual([["a", "-h"], ["--", "--help"], []].map(asksForHelp), [true, false, false]);
});

import assert from "node:assert/strict";
import { Environment } from "@marcbachmann/cel-js";
import { checkPatches } from "./check_patches.ts";
import { loadExpressions } from "./load_expressions.ts";

const language = await loadExpressions([]);
const plain = new Environment({ unlistedVariablesAreDyn: true });

const UNPATCHED = {
  "strict equality": "==",
  "strict membership": " in ",
  "the check of names' case": "args.key",
  "linear-time matches": "matches",
  "the limit on work": "+",
};

for (const [patch, sign] of Object.entries(UNPATCHED)) {
  Deno.test(`checkPatches() notices when ${patch} has no effect`, () => {
    const compile = (source) =>
      source.includes(sign)
        ? ({ variables }) => plain.evaluate(source, { ...variables, args: Object.fromEntries(variables.args) })
        : language.compile(source);
    assert.throws(() => checkPatches({ ...language, compile }), new RegExp(`faulty: ${patch}`));
  });
}

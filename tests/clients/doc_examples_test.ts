// The examples that need Python or an SDK run in tests/ci.
import assert from "node:assert/strict";
import { EXAMPLES, runExample } from "./doc_examples.ts";

const RUNTIMES = { js: ["node"], ts: [Deno.execPath(), "run", "-A"] };
const examples = EXAMPLES.filter(({ language, sdk }) => language !== "python" && sdk === undefined);
assert.ok(examples.length >= 2);

for (const example of examples) {
  Deno.test(`the example at ${example.where} prints what the page says`, () =>
    runExample(example, RUNTIMES[example.language]));
}

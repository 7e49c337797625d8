import assert from "node:assert/strict";
import { loadExpressions } from "./load_expressions.ts";

Deno.test("the CEL library does without Buffer, which everything else still has", async () => {
  const { compile, scopeOf } = await loadExpressions([]);
  const bytes = compile("bytes(tool)")(scopeOf({ agentId: "a", tool: "é", dests: [], args: {} }));
  assert.equal(bytes.constructor, Uint8Array);
  assert.equal(globalThis.Buffer.from(bytes).toString(), "é");
});

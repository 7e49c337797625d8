import assert from "node:assert/strict";
import { parseJsonc } from "./jsonc.ts";

Deno.test("parseJsonc() takes comments, trailing commas and CRLF, and points at a key", () => {
  const { value, locate } = parseJsonc('{\r\n  // why\r\n  "a": [1, { "b": 2 },],\r\n}', "f.jsonc");
  assert.deepEqual(value, { a: [1, { b: 2 }] });
  assert.deepEqual([locate(["a", 1, "b"]), locate(["a", "gone"])], ["f.jsonc:3:14", "f.jsonc:3:3"]);
});

Deno.test("parseJsonc() says where and why it refuses", () => {
  const cases = {
    '{"a": 1,\n "a": 2}': /f:2:2: the key 'a' is repeated/,
    "{'a': 1}": /f:1:2: .*plain double quotes/,
    '{"a": 1': /the file ends/,
    ["[".repeat(1e5)]: /nested deeper/,
  };
  for (const [text, message] of Object.entries(cases)) assert.throws(() => parseJsonc(text, "f"), message);
});

import assert from "node:assert/strict";
import * as fc from "fast-check";
import { exactMember, parseStrict } from "./json.ts";

Deno.test("parseStrict() reads any JSON that repeats no key as JSON.parse does", async () => {
  const property = fc.property(fc.json({ stringUnit: fc.constantFrom('"', "\\", ":", "[", "{", "a") }), (text) => {
    assert.deepEqual(parseStrict(text), JSON.parse(text));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

Deno.test("parseStrict() refuses a repeated key at any depth, however it is spelled", () => {
  for (
    const text of [
      '{"a":1,"a":1}',
      '[{"b":{"a":1,"\\u0061":2}}]',
      '{"__proto__":1,"__proto__":2}',
      '{"a\\\\":1,"a\\\\":{}}',
    ]
  ) {
    assert.throws(() => parseStrict(text), /repeats a key/);
  }
});

Deno.test("parseStrict() refuses deep nesting without overflowing", () => {
  assert.throws(() => parseStrict("[".repeat(1e6)), /nested deeper/);
});

Deno.test("exactMember() keeps a 64-bit integer", () => {
  assert.equal(exactMember('{"p": {"args": {"id": 9007199254740993}}}', ["p", "args"]), '{"id":9007199254740993}');
});

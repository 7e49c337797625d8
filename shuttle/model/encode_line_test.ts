import assert from "node:assert/strict";
import * as fc from "fast-check";
import { encodeLine } from "./encode_line.ts";

Deno.test("encodeLine() sorts keys by code point and escapes all but printable ASCII", () => {
  assert.equal(
    encodeLine({ "🧵": 1, "ｚ": [true, null], 10: "é/\x7f\n", 9: {}, gone: undefined }),
    '{"10": "\\u00e9/\\u007f\\n", "9": {}, "\\uff5a": [true, null], "\\ud83e\\uddf5": 1}',
  );
});

Deno.test("encodeLine() loses nothing", async () => {
  const survives = (text) => {
    const value = JSON.parse(JSON.stringify(JSON.parse(text)));
    assert.deepEqual(JSON.parse(encodeLine(value)), value);
  };
  await fc.assert(fc.property(fc.json({ stringUnit: "binary" }), survives), { seed: 4, numRuns: 300 });
});

import assert from "node:assert/strict";
import * as fc from "fast-check";
import { canonical } from "../../seal/json.ts";
import { canonicalPayload } from "./canonical_payload.ts";

const outcome = (write, payload) => {
  try {
    return write(payload);
  } catch (error) {
    return `throws ${error.message}`;
  }
};

const text = fc.oneof(fc.string({ unit: "binary" }), fc.string(), fc.constantFrom("\ud800", "a\udc00", "\u2028\x7f"));
const word = fc.stringMatching(/^[a-z][a-z_]{0,6}$/);
const odd = fc.constantFrom("__proto__", "toJSON", "constructor", "9", "10", "", "A", "\uffff", "😀", "a\ud800");
const flat = fc.oneof(text, fc.double(), fc.integer(), fc.constant(undefined));
const objectOf = (name, value) => fc.array(fc.tuple(name, value), { maxLength: 40 }).map(Object.fromEntries);

for (
  const [what, payloads] of Object.entries({
    "plain names": objectOf(word, flat),
    "odd names": objectOf(fc.oneof(word, odd, text), fc.string()),
    "nested values": objectOf(word, fc.oneof(flat, fc.jsonValue({ maxDepth: 2 }))),
    "any JSON": fc.jsonValue({ maxDepth: 2 }),
  })
) {
  Deno.test(`canonicalPayload() agrees with canonical() on ${what}`, () => {
    const agrees = (payload) => assert.equal(outcome(canonicalPayload, payload), outcome(canonical, payload));
    fc.assert(fc.property(payloads, agrees), { seed: 1, numRuns: 1000 });
  });
}

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { fingerprintOf, parseEnvelope } from "./exact_action.ts";

const envelope = (args, more = '"expires_at":1900000000') =>
  `{"version":1,"agent_id":"a","tool":"pay","arguments":${args},"nonce":"n",${more}}`;
const fingerprint = (text) => fingerprintOf(parseEnvelope(text));

Deno.test("fingerprintOf() hashes the prefix and the canonical form, with a null for no destination", () => {
  const canonical = '{"agent_id":"a","arguments":{"n":100,"😀":1,"\ue000":2},"dest":null,' +
    '"expires_at":1900000000,"nonce":"n","tool":"pay","version":1}';
  const expected = `sha256:${createHash("sha256").update(`deadbolt-action-v1\0${canonical}`).digest("hex")}`;
  assert.equal(fingerprint(envelope('{"\\ue000":2,"😀":1.0,"n":1e2}')), expected);
});

Deno.test("parseEnvelope() takes what is just within each limit", () => {
  for (
    const args of [`{"a":${"[".repeat(32)}${"]".repeat(32)}}`, `{"a":[${Array(4094).fill(0)}]}`, '{"version":1.5}']
  ) {
    assert.match(fingerprint(envelope(args)), /^sha256:/);
  }
});

const REFUSED = {
  "repeats a key": [envelope('{"a":1,"\\u0061":1}'), envelope("{}", '"expires_at":1,"version":1')],
  "unknown field 'extra'": [envelope("{}", '"expires_at":1,"extra":1')],
  "too large to be read exactly": ["9007199254740992", "-0.0", "-0", "1e30", "1e999"].map((n) =>
    envelope(`{"n":${n}}`)
  ),
  "surrogate": [envelope('{"a":"\\ud800"}'), envelope('{"\\udc00":1}')],
  "larger than 32768": [envelope(`{"a":"${"é".repeat(16_400)}"}`), envelope(`{"a":[${Array(3000).fill("1e15")}]}`)],
  "nested deeper than 32": [envelope(`{"a":${"[".repeat(33)}${"]".repeat(33)}}`)],
  "more than 4096 values": [envelope(`{"a":[${Array(4095).fill(0)}]}`)],
  "whole": [envelope("{}", '"expires_at":1.0'), envelope("{}", '"expires_at":1e3'), envelope("{}", '"expires_at":0')],
  "must be a JSON object": [envelope("[]"), "[]"],
  "it has no 'nonce'": [envelope("{}").replace('"nonce":"n",', "")],
  "'dest' must be 1 to 128": [envelope("{}", '"expires_at":1,"dest":"a b"')],
};

for (const [message, texts] of Object.entries(REFUSED)) {
  Deno.test(`parseEnvelope() refuses with "${message}"`, () => {
    for (const text of texts) {
      assert.throws(() => parseEnvelope(text), { code: "bad_request", message: RegExp(message) });
    }
  });
}

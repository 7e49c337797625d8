import assert from "node:assert/strict";
import cases from "../action_cases.json" with { type: "json" };
import { fingerprint, prepareAction } from "./action.ts";

Deno.test("fingerprint() agrees on the cases that every language shares", () => {
  for (const { name, text, fingerprint: expected } of cases.valid) {
    assert.equal(fingerprint(JSON.parse(text)), expected, name);
  }
  for (const { name, text } of cases.invalid) assert.throws(() => fingerprint(JSON.parse(text)), TypeError, name);
});

Deno.test("prepareAction() copies its arguments, under a new nonce each time", () => {
  const args = { to: ["a"] };
  const [one, other] = [1, 2].map(() => prepareAction("a", "send", args));
  args.to.push("b");
  assert.deepEqual([one.arguments, one.dest], [{ to: ["a"] }, null]);
  assert.match(one.nonce, /^[0-9a-f]{64}$/);
  assert.notEqual(one.nonce, other.nonce);
});

Deno.test("prepareAction() refuses what is not plain JSON, too large, or too long-lived", () => {
  const loop = {};
  loop.loop = loop;
  const values = [new Date(), undefined, NaN, 1n, new Map(), loop, "é".repeat(16_384), Array(4095).fill(0), Array(1)];
  for (const value of values) assert.throws(() => prepareAction("a", "t", { value }), TypeError);
  prepareAction("a", "t", { value: Array(4094).fill(0) });
  for (const ttlSecs of [0, 1.5, 86_401]) assert.throws(() => prepareAction("a", "t", {}, null, ttlSecs), TypeError);
});

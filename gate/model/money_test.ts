import assert from "node:assert/strict";
import { add, exceeds, formatMoney, toMoney } from "./money.ts";

Deno.test("toMoney() keeps the decimal that a number spells, and rounds only up", () => {
  const cases = [[0, "0"], [10, "10"], [0.1, "0.1"], [1234.5, "1234.5"], [1e21, `1${"0".repeat(21)}`], [
    1e-30,
    `0.${"0".repeat(17)}1`,
  ]];
  for (const [usd, text] of cases) assert.equal(formatMoney(toMoney(usd)), text);
});

Deno.test("toMoney() refuses what is not an amount", () => {
  for (const usd of [-0.01, NaN, Infinity]) assert.throws(() => toMoney(usd), { code: "bad_request" });
});

Deno.test("add() and exceeds() are exact", () => {
  assert.equal(add(toMoney(0.1), toMoney(0.2)), toMoney(0.3));
  assert.deepEqual([[10, 9], [9, 10], [2, 2]].map(([a, b]) => exceeds(toMoney(a), toMoney(b))), [true, false, false]);
});

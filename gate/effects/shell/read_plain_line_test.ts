import assert from "node:assert/strict";
import * as fc from "fast-check";
import { unseenSurroundings } from "../analyse.ts";
import { parseLine } from "./read_line.ts";
import { readPlainLine } from "./read_plain_line.ts";

Deno.test("readPlainLine() agrees with the parser on every line that it takes", () => {
  const words =
    "&& && cd rm -rf .. a=b x,y @ % + git -C env sh -c eval time export find -exec xargs trap sudo do ./x 2 ~";
  const machine = unseenSurroundings("/srv/shop");
  let taken = 0;
  const property = fc.property(fc.array(fc.constantFrom(...words.split(" ")), { maxLength: 7 }), (words) => {
    const plain = readPlainLine(words.join(" "), "/srv/shop", machine);
    if (plain === undefined) return;
    taken++;
    assert.deepEqual(plain, parseLine(words.join(" "), "/srv/shop", machine));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  assert.ok(taken > 500);
});

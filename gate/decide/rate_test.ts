import assert from "node:assert/strict";
import * as fc from "fast-check";
import { countCall } from "./rate.ts";

Deno.test("countCall() never lets a period hold more than the limit, in a bounded row", async () => {
  const gaps = fc.array(fc.integer({ min: 0, max: 6 }), { minLength: 1500, maxLength: 1500 });
  const property = fc.property(fc.integer({ min: 1, max: 600 }), gaps, (calls, gapsMs) => {
    const counted = [];
    let rate = { id: "r", calls: [] };
    let nowMs = 0;
    for (const gapMs of gapsMs) {
      const next = countCall(rate, { calls, perSecs: 2 }, nowMs += gapMs);
      const within = (spanMs) => counted.filter((timeMs) => timeMs > nowMs - spanMs).length;
      if (next === undefined) assert.ok(within(calls <= 128 ? 2000 : 2020) >= calls, "refused with room to spare");
      else {
        assert.ok(within(2000) < calls && next.calls.length <= 260);
        counted.push(nowMs);
        rate = next;
      }
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 12 });
});

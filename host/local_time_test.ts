import assert from "node:assert/strict";
import { localSecond, parseLocalTime } from "./local_time.ts";

const NOW_MS = new Date(2026, 2, 1, 9, 30).getTime();

for (
  const [input, start, end = start] of [
    ["2h", "2026-03-01 07:30:00"],
    ["90m ago", "2026-03-01 08:00:00"],
    ["Yesterday", "2026-02-28 00:00:00", "2026-03-01 00:00:00"],
    ["yesterday 17:00", "2026-02-28 17:00:00"],
    ["8:15", "2026-03-01 08:15:00"],
    ["2025-12-31", "2025-12-31 00:00:00", "2026-01-01 00:00:00"],
    ["2025-12-31 23:59:58", "2025-12-31 23:59:58"],
    ["2025-12-31T10:00:00+02:00", localSecond(Date.UTC(2025, 11, 31, 8) / 1000)],
  ]
) {
  Deno.test(`parseLocalTime() reads ${input}`, () => {
    assert.deepEqual(["start", "end"].map((edge) => localSecond(parseLocalTime(input, NOW_MS, edge))), [start, end]);
  });
}

Deno.test("parseLocalTime() refuses what is no time", () => {
  for (const input of ["", "soon", "2", "2026-02-30", "2026-13-01", "25:00", "01/02/2026", "10:00Z"]) {
    assert.equal(parseLocalTime(input, NOW_MS), undefined, input);
  }
});

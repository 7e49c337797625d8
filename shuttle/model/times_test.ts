import assert from "node:assert/strict";
import { parseTimeMs } from "./times.ts";

Deno.test("parseTimeMs() reads the usual spellings, in UTC unless an offset is given", () => {
  const spellings = ["2026-08-31", "2026-08-31T00:00:00Z", "2026-08-31 00:00", "2026-08-31T02:00:00.000000+0200"];
  for (const at of spellings) assert.equal(parseTimeMs(at), Date.UTC(2026, 7, 31), at);
});

Deno.test("parseTimeMs() reads nothing else", () => {
  for (
    const at of ["yesterday", "2026-08", "2026-02-29", "2026-13-01", "2026-08-01T25:00Z", "08/01/2026", "2026-08-01|x"]
  ) {
    assert.equal(parseTimeMs(at), undefined, at);
  }
});

import assert from "node:assert/strict";
import * as fc from "fast-check";
import { matches } from "./pattern.ts";

Deno.test("matches() treats only the star as special", () => {
  const cases = [
    ["read", "read", true],
    ["read", "read_file", false],
    ["*", "", true],
    ["*_file", "write_file", true],
    ["*_file", "write_files", false],
    ["*.example.com", "api.example.com", true],
    ["*.example.com", "example.com", false],
    ["a.c", "abc", false],
    ["a?c*", "abc", false],
    ["[a]*", "[a]b", true],
    ["ab*ba", "aba", false],
    ["*", "line\nbreak", true],
  ];
  for (const [pattern, name, expected] of cases) assert.equal(matches(pattern, name), expected, `${pattern} ${name}`);
});

Deno.test("matches() agrees with the regular expression of the same meaning", async () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });
  const agrees = (pattern, name) => matches(pattern, name) === RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(name);
  await fc.assert(fc.property(text("a", "b", "*"), text("a", "b"), agrees), { seed: 1, numRuns: 5000 });
});

Deno.test("matches() does not backtrack", () => {
  assert.equal(matches(`${"*a".repeat(50)}*b*`, "a".repeat(100_000)), false);
});

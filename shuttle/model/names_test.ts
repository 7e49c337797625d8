import assert from "node:assert/strict";
import * as fc from "fast-check";
import { isIri } from "../../quipu/iri.ts";
import { stepIri } from "./iris.ts";
import { nameProblem } from "./names.ts";

Deno.test("nameProblem() passes names in any script, and states with spaces", () => {
  for (const name of ["zoë", "🧵-1", "می‌خواهم", "PR#12", "o'neil", "a%20b", "did:key:z6"]) {
    assert.equal(nameProblem("agent", name), undefined);
  }
  assert.equal(nameProblem("run", "org/repo#12"), undefined);
  assert.equal(nameProblem("state", 'in "review"'), undefined);
});

Deno.test("nameProblem() refuses what could not be signed, listed or exported", () => {
  for (const name of ["", "a|b", "a\tb", "a\nb", "a b", 'a"b', "a>b", "100%", "a\u202eb", "\ud800", "x".repeat(1025)]) {
    assert.ok(nameProblem("run", name), name);
  }
  for (const name of ["../x", ".x", "a/../b", "a//b", "/a", "a/", "a^b", "heddle/operator", "é".repeat(91)]) {
    assert.ok(nameProblem("agent", name), name);
  }
  for (const name of ["a|b", "a\n", " a"]) assert.ok(nameProblem("state", name), name);
});

Deno.test("every name that nameProblem() passes makes an IRI", async () => {
  const unit = fc.oneof(fc.constantFrom(..."#%a1/"), fc.string({ unit: "binary", minLength: 1, maxLength: 1 }));
  const name = fc.string({ unit, maxLength: 4 });
  const holds = (workflow, step) =>
    Boolean(nameProblem("workflow", workflow) ?? nameProblem("step", step)) || isIri(stepIri("urn:x:", workflow, step));
  await fc.assert(fc.property(name, name, holds), { seed: 4, numRuns: 3000 });
});

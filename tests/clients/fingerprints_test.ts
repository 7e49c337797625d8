import assert from "node:assert/strict";
import * as fc from "fast-check";
import cases from "../../clients/action_cases.json" with { type: "json" };
import { fingerprint } from "../../clients/typescript/mod.ts";
import { checkEnvelope, fingerprintOf, parseEnvelope } from "../../gate/model/exact_action.ts";
import { VERSION } from "../../version.ts";
import { ROOT } from "../sandbox.ts";

Deno.test("the gate agrees with the cases that the clients share", () => {
  for (const { name, text, fingerprint } of cases.valid) {
    assert.equal(fingerprintOf(parseEnvelope(text)), fingerprint, name);
  }
  for (const { name, text } of cases.invalid) assert.throws(() => parseEnvelope(text), { code: "bad_request" }, name);
});

Deno.test("the client and the gate take the same actions, under the same fingerprints", async () => {
  const attempt = (work) => {
    try {
      return work();
    } catch {
      return "refused";
    }
  };
  let taken = 0;
  await fc.assert(
    fc.property(fc.jsonValue({ stringUnit: "binary" }), (value) => {
      const action = { ...JSON.parse(cases.valid[0].text), arguments: { value } };
      const expected = attempt(() => fingerprintOf(checkEnvelope(action)));
      assert.equal(attempt(() => fingerprint(action)), expected);
      taken += expected !== "refused";
    }),
    { seed: 7, numRuns: 300 },
  );
  assert.ok(taken > 100 && taken < 300, `${taken} were taken`);
});

Deno.test("the Python package has the program's version", () => {
  assert.ok(Deno.readTextFileSync(`${ROOT}/clients/python/pyproject.toml`).includes(`\nversion = "${VERSION}"\n`));
});

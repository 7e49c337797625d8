// Destinations as rules and lists see them.
import assert from "node:assert/strict";
import { approveAction } from "../../gate/controls/grants.ts";
import { MAX_DESTINATIONS } from "../../gate/model/call.ts";
import { envelopeOf, fingerprintOf } from "../../gate/model/exact_action.ts";
import { START_SECS, testGate } from "./test_gate.ts";

Deno.test("a rule sees each destination in one spelling, so no other gets past it", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["*"], rules: [{ id: "no-prod", deny: "dest == 'prod.example.com'" }] });
  assert.equal(await t.ask("a", "get", { dest: ["a.example.com", "B.example.com"] }), "allow");
  for (const dest of ["prod.example.com", "PROD.Example.com", "prod.example.com.", ["a.test", "Prod.example.com"]]) {
    assert.equal(await t.ask("a", "get", { dest }), "purpose_exceeded", `${dest}`);
  }
});

Deno.test("of several destinations, any asks for a review and the dearest sets the cost", async () => {
  await using t = await testGate();
  const rules = [{ id: "ask", review: "dest == 'c'" }, { id: "price", cost: "dest == 'b' ? 3 : 1" }];
  await t.add("a", { tools: ["*"], rules });
  assert.equal(await t.ask("a", "get", { dest: ["a", "c", "b"] }), "needs_human");
  assert.equal(await t.ask("a", "get", { dest: ["a", "b", "d"] }), "allow");
  assert.equal((await t.lease("a")).spent, String(3n * 10n ** 18n));
});

Deno.test("the bound on the work of rules is for the call, however many destinations it names", async () => {
  await using t = await testGate();
  // Each pass over the text costs about 1% of the bound.
  const call = { arguments: { text: "x".repeat(3 << 20) } };
  const dest = Array.from({ length: MAX_DESTINATIONS }, (_, n) => `h${n}.test`);
  await t.add("reads", { tools: ["*"], rules: [{ id: "r", require: "args.text != dest" }] });
  await t.add("ignores", { tools: ["*"], rules: [{ id: "r", require: "args.text != ''" }] });
  assert.equal(await t.ask("reads", "get", { ...call, dest: dest.slice(0, 10) }), "allow");
  assert.equal(await t.ask("ignores", "get", { ...call, dest }), "allow");
  assert.match((await t.gate.admit({ agentId: "reads", tool: "get", ...call, dest })).reason, /too much work/);
});

Deno.test("a name longer than any host's fits no list but *, and is not read through for each item", async () => {
  await using t = await testGate();
  await t.add("some", { tools: ["*"], dest: ["*.example.com"] });
  await t.add("any", { tools: ["*"], dest: ["*"] });
  const named = (length) => ({ dest: ".example.com".padStart(length, "A") });
  assert.equal(await t.ask("some", "get", named(253)), "allow");
  assert.equal(await t.ask("some", "get", named(254)), "purpose_exceeded");
  assert.equal(await t.ask("any", "get", named(254)), "allow");
});

Deno.test("an exact action's grant covers no destination beside the one that was approved", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["*"], rules: [{ id: "ask", review: "true" }] });
  const call = { agentId: "a", tool: "send", dest: "ours.test", grant: { nonce: "n", expiresAt: START_SECS + 9 } };
  await t.run(approveAction, envelopeOf(call), fingerprintOf(envelopeOf(call)));
  assert.equal(await t.ask("a", "send", { ...call, dest: ["ours.test", "theirs.test"] }), "bad_request");
  assert.equal(await t.ask("a", "send", call), "allow");
});

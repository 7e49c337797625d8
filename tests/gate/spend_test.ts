import assert from "node:assert/strict";
import { bearerOf, issueCredential, newSecret } from "../../gate/controls/credentials.ts";
import { testGate } from "./test_gate.ts";

/** Gives a function that makes a call with an agent's credential, and says how it went. */
async function spender(t, agentId) {
  const secret = newSecret("admission");
  await t.run(issueCredential, { id: agentId, agentId, scope: "admission", ttlSecs: 60 }, secret);
  const gate = t.gate.asBearer(bearerOf(secret, ["admission"]));
  return async (spendUsd) => (await gate.admit({ agentId, tool: "x", spendUsd })).code ?? "allow";
}

Deno.test("a credential can take no more from an ancestor's budget than its agent's own cap", async () => {
  await using t = await testGate();
  await t.add("team", { tools: ["*"], spendCapUsd: 100 });
  await t.add("capped", { parent: "team", spendCapUsd: 5 });
  await t.add("free", { parent: "team" });
  const [capped, free] = [await spender(t, "capped"), await spender(t, "free")];
  assert.deepEqual([await capped(1e9), await capped(99), await free(101)], ["spend_cap", "spend_cap", "spend_cap"]);
  assert.deepEqual([await capped(5), await capped(1)], ["allow", "spend_cap"]);
  assert.deepEqual([await free(94), await t.ask("team", "x")], ["allow", "allow"]);
});

Deno.test("spend may pass a cap when an operator reports it, or it costs no ancestor anything", async () => {
  await using t = await testGate();
  await t.add("alone", { tools: ["*"], spendCapUsd: 5 });
  const alone = await spender(t, "alone");
  assert.deepEqual([await alone(6), await alone(0)], ["allow", "spend_cap"]);
  await t.add("team", { tools: ["*"], spendCapUsd: 5 });
  await t.add("kid", { parent: "team" });
  assert.deepEqual([await t.ask("kid", "x", { spendUsd: 6 }), await t.ask("team", "x")], ["allow", "spend_cap"]);
});

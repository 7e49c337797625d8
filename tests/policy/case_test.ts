// A restriction that differs from its tool only in case would leave that tool open.
import assert from "node:assert/strict";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { testGate } from "../gate/test_gate.ts";
import { sandbox } from "../sandbox.ts";

const REFUSED = /names 'Refund', but agent '.*' holds 'refund', which differs only in case/;

Deno.test("each verb refuses a restriction in the wrong case", async () => {
  await using box = sandbox();
  await box.ok("gate ensure --agent a --idle none");
  await box.ok("gate policy --agent a --tools refund");
  box.file("p.json", {
    version: 1,
    agents: { a: { tools: ["refund"], rules: [{ id: "r", tools: ["Refund"], deny: "true" }] } },
  });
  for (
    const line of [
      "policy --agent a --tools refund --irreversible Refund",
      "clip --agent a Refund",
      "action require --agent a --tool Refund",
      "apply p.json",
    ]
  ) {
    const { code, stderr } = await box.run(`gate ${line}`);
    assert.notEqual(code, 0, line);
    assert.match(stderr, REFUSED, line);
  }
});

Deno.test("a later grant is held against restrictions already in force, an ancestor's too", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["*"], irreversible: ["Refund"] });
  await t.add("a/1", { parent: "a" });
  for (const id of ["a", "a/1"]) await assert.rejects(t.run(setPolicy, id, { tools: ["refund"] }), REFUSED);
  assert.deepEqual((await t.lease("a")).tools, ["*"]);
});

Deno.test("tools that really differ in case can be restricted", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["refund", "Refund"], irreversible: ["Refund"] });
  await t.add("b", { tools: ["refund"], irreversible: ["Refund", "refund"] });
  const codes = [await t.ask("a", "Refund"), await t.ask("a", "refund"), await t.ask("b", "refund")];
  assert.deepEqual(codes, ["needs_human", "allow", "needs_human"]);
});

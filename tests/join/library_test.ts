import assert from "node:assert/strict";
import { openGate, openWorkflows } from "../../mod.ts";
import { eventually, sandbox } from "../sandbox.ts";
import { SHIP } from "./join_box.ts";

Deno.test("the embedded library binds, holds a step for a person, and stops a killed agent's moves", async () => {
  await using box = sandbox();
  using workflows = await openWorkflows({ env: box.env });
  await workflows.define(SHIP);
  // A shared log is in a gate's store, so there is one by now.
  if (!box.env.HEDDLE_STORE) {
    await assert.rejects(workflows.start("ship", "r1", { agent: "coder" }), { code: "gate_required" });
  }
  await using gate = await openGate({ env: box.env });
  await gate.ensure("coder", { idleSecs: "none" });
  await gate.policy("coder", { tools: ["*"] });
  await workflows.initKey("reviewer");
  await workflows.start("ship", "r1", { agent: "coder" });
  assert.deepEqual((await gate.bind("coder", "r1")).tools, ["read", "write_*"]);
  const may = async (tool) => (await gate.admitCall("coder", tool)).decision === "allow";
  assert.equal(await may("deploy"), false);

  await workflows.advance("r1", { step: "review", agent: "reviewer" });
  const held = workflows.advance("r1", { step: "approve", agent: "coder", waitSecs: 60 });
  await gate.approve((await eventually(async () => (await gate.pending())[0])).id);
  assert.equal((await held).state, "approved");
  assert.deepEqual([await may("deploy"), await may("read")], [true, false]);
  await gate.unbind("coder");
  assert.equal(await may("read"), true);
  await gate.kill("coder");
  await assert.rejects(workflows.advance("r1", { step: "finish", agent: "coder" }), { code: "killed" });
});

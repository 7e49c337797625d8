// A kill of many descendants rewrites only the top one.
import assert from "node:assert/strict";
import { killAgent, MAX_REWRITTEN } from "../../gate/controls/kill_agent.ts";
import { MAX_SUPERVISED, registerChild } from "../../gate/controls/leases.ts";
import { resume } from "../../gate/controls/stop.ts";
import { leaseStatuses } from "../../gate/evidence/status.ts";
import { testGate } from "./test_gate.ts";

const addChildren = (ledger, parentId, count) => {
  for (let n = 0; n < count; n++) {
    registerChild(ledger, { parentId, childId: `${parentId}/${n}`, swarmTaskId: n < 3 ? "task" : undefined });
  }
};

async function family(size) {
  const t = await testGate();
  await t.add("r", { tools: ["*"], irreversible: ["pay"] });
  for (const id of ["r/a", "r/b"]) await t.add(id, { parent: "r" });
  await t.run(addChildren, "r/a", size);
  await t.add("r/a/0/deep", { parent: "r/a/0" });
  return t;
}

for (const size of [5, MAX_REWRITTEN]) {
  Deno.test(`a kill of ${size} children ends each of them, and nobody else`, async () => {
    await using t = await family(size);
    for (const agentId of ["r/a/0/deep", "r/b"]) await t.gate.admit({ agentId, tool: "pay", tracked: true });
    assert.deepEqual(await killAgent(t.gate, "r/a"), { revoked: size + 2, swarm: 3 });

    assert.deepEqual([await t.ask("r/a/0/deep", "x"), await t.ask("r/b", "x")], ["killed", "allow"]);
    const unkilled = (await Array.fromAsync(leaseStatuses(t.gate))).filter(({ state }) => state !== "killed");
    assert.deepEqual(unkilled.map(({ agent_id }) => agent_id), ["r", "r/b"]);
    assert.equal((await Array.fromAsync(leaseStatuses(t.gate, "r/a/1")))[0].state, "killed");
    await assert.rejects(t.run(resume, "r/a/1"), { code: "killed" });
    for (const childId of ["r/a/0/deep", "r/a/0/new"]) {
      assert.equal(await t.gate.registerChild({ parentId: "r/a/0", childId }), false);
    }
    assert.equal((await Array.fromAsync(t.gate.reports.rows("reviewArguments"))).length, 1);
  });
}

Deno.test("a large kill rewrites one lease", async () => {
  await using t = await family(MAX_REWRITTEN);
  await killAgent(t.gate, "r");
  const rewritten = (await Array.fromAsync(t.gate.reports.rows("lease"))).filter(({ state }) => state === "killed");
  assert.deepEqual(rewritten.map(({ id }) => id), ["r"]);
});

Deno.test("a kill of an unknown or malformed id is not_found", async () => {
  await using t = await testGate();
  for (const id of ["nobody", "a\0b"]) await assert.rejects(killAgent(t.gate, id), { code: "not_found" });
});

Deno.test("a supervised root, whose renewal rewrites every descendant, can have only so many", async () => {
  await using t = await testGate();
  await t.add("s", { root: { supervised: true } });
  await t.run(addChildren, "s", MAX_SUPERVISED);
  await assert.rejects(t.add("s/0/more", { parent: "s/0" }), /at most 10000 descendants/);
  assert.ok(await t.gate.registerChild({ parentId: "s", childId: "s/0" }));
});

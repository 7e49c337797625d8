import assert from "node:assert/strict";
import { testGate } from "./test_gate.ts";

/** The records that one call adds. */
async function recordsOfCall(t, agentId, tool, more) {
  const before = (await t.records()).length;
  const verdict = await t.gate.admit({ agentId, tool, ...more });
  const records = (await t.records()).slice(before);
  return { verdict, records, kinds: records.map(({ kind }) => kind).join(" ") };
}

Deno.test("a tracked call writes its decision alone, and takes its id from that record", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["get"] });
  const { verdict, records, kinds } = await recordsOfCall(t, "a", "get", { tracked: true });
  assert.deepEqual([kinds, verdict.callId, verdict.evidenceId], ["decision", `c${records[0].seq}`, records[0].cid]);
  assert.equal((await recordsOfCall(t, "nobody", "get", { tracked: true })).kinds, "decision");
});

Deno.test("a call that DeadBolt could have been sent writes its attempt first", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["get"] });
  for (const more of [{}, { tracked: true, mcp: true }]) {
    for (const agentId of ["a", "nobody"]) {
      assert.equal((await recordsOfCall(t, agentId, "get", more)).kinds, "tool_attempt decision");
    }
  }
});

Deno.test("an inferred record has its attempt as a premise, however the call came", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["get"] });
  for (const tracked of [true, false]) {
    const { records, kinds } = await recordsOfCall(t, "a", "rm", { tracked });
    assert.deepEqual([kinds, records[1].premises], ["tool_attempt purpose_exceeded decision", [records[0].cid]]);
  }
});

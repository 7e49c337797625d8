import assert from "node:assert/strict";
import { START_SECS, testGate } from "../../tests/gate/test_gate.ts";
import { trackedCalls, unknownCalls } from "./tracked_calls.ts";

Deno.test("a call whose key is used again stays unknown, under an id by which it can be closed", async () => {
  await using t = await testGate();
  await t.add("a");
  const admit = async (tool) => (await t.gate.admit({ agentId: "a", tool, key: "same", tracked: true })).callId;
  const listed = () => Array.fromAsync(trackedCalls(t.gate.reports));
  const id = await admit("first");
  for (const tool of ["second", "third"]) {
    t.pass(1);
    assert.equal(await admit(tool), id);
  }
  await t.gate.reportOutcome(id, "ok");
  const unknown = await unknownCalls(t.gate.reports);
  assert.deepEqual(unknown.map(({ tool, admitted_at }) => [tool, admitted_at - START_SECS]), [
    ["first", 0],
    ["second", 1],
  ]);
  assert.deepEqual((await listed()).slice(0, 2), unknown);

  assert.ok(await t.gate.reportOutcome(unknown[0].call_id, "error"));
  assert.deepEqual(await unknownCalls(t.gate.reports), [unknown[1]]);
  const outcomes = (await listed()).map(({ tool, outcome }) => `${tool} ${outcome}`);
  assert.deepEqual(outcomes, ["first error", "second unknown", "third ok"]);
});

import assert from "node:assert/strict";
import { testGate } from "../../tests/gate/test_gate.ts";
import { approveTool } from "../controls/grants.ts";
import { ensure, registerChild } from "../controls/leases.ts";
import { kill } from "../controls/stop.ts";
import { auditGate } from "../evidence/audit_gate.ts";
import { recordsOf } from "../model/record.ts";
import { LISTING_RECORDS } from "./sqlite/sqlite_tables.ts";

Deno.test("Store gives requests that arrive together one commit, each seeing the changes before it", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["*"], irreversible: ["rm"] });
  const commits = [];
  t.gate.observe({ onCommit: (size) => commits.push(size) });
  const [, first, second, , third] = await Promise.all([
    t.gate.control((ledger) => approveTool(ledger, "a", "rm")),
    t.ask("a", "rm"),
    t.ask("a", "rm"),
    t.gate.control((ledger) => kill(ledger, "a")),
    t.ask("a", "ls"),
  ]);
  assert.deepEqual([first, second, third, commits], ["allow", "needs_human", "killed", [5]]);
});

Deno.test("Store keeps nothing of a request that throws, and all of its neighbours", async () => {
  await using t = await testGate();
  const results = await Promise.allSettled([
    t.run(ensure, "before"),
    t.run((ledger) => {
      kill(ledger, "before");
      ensure(ledger, "half");
      throw new TypeError("a bug");
    }),
    t.run(ensure, "after"),
  ]);
  assert.deepEqual(results.map(({ reason }) => reason?.code), [undefined, "store_unavailable", undefined]);
  assert.deepEqual([(await t.lease("before")).state, await t.lease("half")], ["active", undefined]);
  assert.deepEqual((await t.records()).map(({ payload }) => payload.agent_id), ["before", "after"]);
  assert.equal((await auditGate(t.gate)).finding, undefined);
});

Deno.test("Store sees at once what another connection commits, whatever it has cached", async () => {
  await using t = await testGate();
  const other = await t.open();
  assert.equal(await t.ask("a", "x"), "no_lease");
  await other.control((ledger) => ensure(ledger, "a", { defaultTools: ["*"] }));
  assert.equal(await t.ask("a", "x"), "allow");
  await other.registerChild({ parentId: "a", childId: "b" });
  assert.deepEqual(await t.run(kill, "a"), { revoked: 2, swarm: 0 });
  assert.equal((await other.admit({ agentId: "b", tool: "x" })).code, "killed");
});

Deno.test("Store writes a deferred outcome with the next commit, or alone if none comes", async () => {
  await using t = await testGate();
  await t.add("a");
  const call = { agentId: "a", tool: "x", tracked: true };
  const first = await t.gate.admit(call);
  const commits = [];
  t.gate.observe({ onCommit: (size) => commits.push(size) });
  const [reported, second] = await Promise.all([t.gate.reportOutcome(first.callId, "ok"), t.gate.admit(call)]);
  assert.deepEqual([reported, await t.gate.reportOutcome(second.callId, "error"), commits], [true, true, [2, 1]]);
  assert.equal(await t.gate.reportOutcome(second.callId, "ok"), false);
});

Deno.test("Store finds each of an agent's records once, however long the history", async () => {
  await using t = await testGate();
  const seqsOf = (records) => records.map(({ seq }) => seq);
  for (const count of [LISTING_RECORDS - 1, 1, 1, 2 * LISTING_RECORDS + 5]) {
    await t.run((ledger) => {
      for (let n = 0; n < count; n++) ledger.record("note", { agent_id: ["a", "a", "b", undefined, "c"][n % 5] });
    });
    const found = await Array.fromAsync(recordsOf(t.gate.reports.evidence({ agentIds: ["a", "c"] })));
    const expected = (await t.records()).filter(({ payload }) => ["a", "c"].includes(payload.agent_id));
    assert.deepEqual(seqsOf(found), seqsOf(expected));
  }
});

Deno.test("a closed gate denies", async () => {
  await using t = await testGate();
  await t.add("a");
  await t.gate.close();
  assert.equal(await t.ask("a", "x"), "store_unavailable");
});

Deno.test("a walk of a wide lineage does not look through all of its batch's changes at each lease", async () => {
  await using t = await testGate();
  await t.add("a");
  const [width, lease] = [200, await t.lease("a")];
  let looks = 0;
  const revoked = await t.gate.read((ledger) => {
    const parentId = { enumerable: true, get: () => (looks++, "a") };
    for (let n = 0; n < width; n++) {
      ledger.put("lease", Object.defineProperties({ ...lease, id: `${n}` }, { parentId }));
    }
    return kill(ledger, "a").revoked;
  });
  assert.equal(revoked, width + 1);
  assert.ok(looks < 20 * width, `${looks} looks`);
});

Deno.test("a child that a dry run registered is not its parent's", async () => {
  await using t = await testGate();
  await t.add("a");
  await t.add("b");
  const [, , killed] = await Promise.all([
    t.gate.read((ledger) => registerChild(ledger, { parentId: "a", childId: "c" })),
    t.run(registerChild, { parentId: "b", childId: "c" }),
    t.run(kill, "a"),
  ]);
  assert.equal(killed.revoked, 1);
});

Deno.test("Store looks for no review that a dry run opened, whose id is new each time that the batch runs", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["*"], irreversible: ["rm"] });
  const call = { agentId: "a", tool: "rm", tracked: true };
  const verdicts = await Promise.all([t.gate.check(call), t.gate.admit(call)]);
  assert.deepEqual(verdicts.map(({ code }) => code), ["needs_human", "needs_human"]);
});

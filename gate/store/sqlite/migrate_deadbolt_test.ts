// The stores here are made by hand, to reach old and damaged shapes. tests/peers opens one that DeadBolt wrote.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { deadboltStore } from "../../../tests/gate/deadbolt_store.ts";
import { testGate } from "../../../tests/gate/test_gate.ts";
import { auditGate } from "../../evidence/audit_gate.ts";

const backups = (t) => [...Deno.readDirSync(t.dir)].filter(({ name }) => name.endsWith(".bak")).length;

Deno.test("the earliest DeadBolt store migrates, backed up, with nothing widened", async () => {
  await using t = await testGate({ storeUrl: "" });
  const gate = await t.open(deadboltStore(t));
  const calls = [["open", "x"], ["open", "rm"], ["open", "x", true], ["capped", "x"], ["child", "x"], ["lost", "x"]];
  assert.deepEqual(
    await Promise.all(
      calls.map(async ([agentId, tool, mcp]) => (await gate.admit({ agentId, tool, mcp })).code ?? "allow"),
    ),
    ["allow", "purpose_exceeded", "policy_required", "spend_cap", "killed", "killed"],
  );
  const { migrated, finding } = await auditGate(gate);
  assert.deepEqual([migrated, finding, backups(t)], [2, undefined, 2]);
});

Deno.test("a migrated record is vouched for, its time included", async () => {
  await using t = await testGate({ storeUrl: "" });
  const paths = deadboltStore(t);
  const gate = await t.open(paths);
  using db = new DatabaseSync(paths.dbPath);
  db.exec(`UPDATE evidence SET lines = replace(lines, '"ts":5', '"ts":6') WHERE seq = 1`);
  Deno.removeSync(paths.eventsPath);
  assert.match((await auditGate(gate)).finding.problem, /does not vouch/);
});

const REFUSALS = {
  "has a damaged 'tools_allow'": "UPDATE leases SET tools_allow = 'null'",
  "has a damaged 'spend_usd'": "UPDATE leases SET spend_usd = -1",
  "has a damaged 'payload'": "UPDATE events SET payload = '{'",
  "has no table event_sequence": "PRAGMA user_version = 1",
  "has no table leases": "DROP TABLE leases",
};

for (const [message, damage] of Object.entries(REFUSALS)) {
  Deno.test(`a store that ${message} is refused, and left as it was`, async () => {
    await using t = await testGate({ storeUrl: "" });
    const paths = deadboltStore(t, damage);
    await assert.rejects(t.open(paths), { code: "store_unavailable", message: RegExp(message) });
    using db = new DatabaseSync(paths.dbPath);
    assert.deepEqual([db.prepare("SELECT count(*) AS n FROM events").get().n, backups(t)], [2, 0]);
  });
}

Deno.test("a store is not migrated while something else has it open", async () => {
  await using t = await testGate({ storeUrl: "" });
  const paths = deadboltStore(t);
  {
    using db = new DatabaseSync(paths.dbPath);
    db.prepare("SELECT * FROM leases").all();
    await assert.rejects(t.open(paths), /another process has it open/);
  }
  await t.open(paths);
});

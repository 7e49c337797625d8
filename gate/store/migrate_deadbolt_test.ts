// The stores here are made by hand, to reach old and damaged shapes. tests/peers opens one that DeadBolt wrote.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { START_SECS, testGate } from "../../tests/gate/test_gate.ts";
import { auditGate } from "../evidence/audit_gate.ts";
import { sealRecord } from "../evidence/record.ts";

const EARLIEST = `
  CREATE TABLE leases (agent_id TEXT PRIMARY KEY, parent_id, state, expires_at, clips, clip_cids, swarm_task_id,
    updated_at, tools_allow, dest_allow, spend_cap_usd, spend_usd, irreversible, approvals);
  CREATE TABLE events (seq INTEGER PRIMARY KEY, cid, payload_sha256, class, kind, payload, premises, ts);
  INSERT INTO leases VALUES
    ('open', NULL, 'active', ${START_SECS + 60}, '["rm"]', '{}', NULL, 1, NULL, NULL, NULL, 0, NULL, '[]'),
    ('capped', NULL, 'active', ${START_SECS + 60}, '[]', '{}', NULL, 1, '["x"]', NULL, 1, 0.7, NULL, '[]'),
    ('child', 'capped', 'killed', 0, '[]', '{}', NULL, 1, NULL, NULL, NULL, 0.3, NULL, '[]')`;

function deadboltStore(t, damage = "") {
  const paths = { dbPath: `${t.dir}/old.db`, eventsPath: `${t.dir}/old.jsonl`, storeUrl: "" };
  for (const path of [paths.dbPath, paths.eventsPath]) Deno.writeTextFileSync(path, "", { mode: 0o600 });
  using db = new DatabaseSync(paths.dbPath);
  db.exec(`PRAGMA journal_mode = WAL; ${EARLIEST}`);
  for (const [index, agent_id] of ["open", "lost"].entries()) {
    const { line } = sealRecord({
      seq: index + 1,
      kind: "lease",
      payload: { agent_id, state: "active" },
      premises: [],
    });
    const { seq, cid, payload_sha256, payload } = JSON.parse(line);
    db.prepare("INSERT INTO events VALUES (?, ?, ?, 'observed', 'lease', ?, '[]', 5)").run(
      seq,
      cid,
      payload_sha256,
      JSON.stringify(payload),
    );
    Deno.writeTextFileSync(paths.eventsPath, line, { append: true });
  }
  db.exec(damage);
  return paths;
}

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

// A store in DeadBolt's earliest shape, made without DeadBolt.
import { DatabaseSync } from "node:sqlite";
import { hashRecord } from "../../gate/model/record.ts";
import { START_SECS } from "./test_gate.ts";

const EARLIEST = `
  CREATE TABLE leases (agent_id TEXT PRIMARY KEY, parent_id, state, expires_at, clips, clip_cids, swarm_task_id,
    updated_at, tools_allow, dest_allow, spend_cap_usd, spend_usd, irreversible, approvals);
  CREATE TABLE events (seq INTEGER PRIMARY KEY, cid, payload_sha256, class, kind, payload, premises, ts);
  INSERT INTO leases VALUES
    ('open', NULL, 'active', ${START_SECS + 60}, '["rm"]', '{}', NULL, 1, NULL, NULL, NULL, 0, NULL, '[]'),
    ('capped', NULL, 'active', ${START_SECS + 60}, '[]', '{}', NULL, 1, '["x"]', NULL, 1, 0.7, NULL, '[]'),
    ('child', 'capped', 'killed', 0, '[]', '{}', NULL, 1, NULL, NULL, NULL, 0.3, NULL, '[]')`;

/** Writes the store into `dir`, runs the statements `damage` on it, and gives the settings that open it. */
export function deadboltStore({ dir }, damage = "") {
  const paths = { dbPath: `${dir}/old.db`, eventsPath: `${dir}/old.jsonl`, storeUrl: "" };
  for (const path of [paths.dbPath, paths.eventsPath]) Deno.writeTextFileSync(path, "", { mode: 0o600 });
  using db = new DatabaseSync(paths.dbPath);
  db.exec(`PRAGMA journal_mode = WAL; ${EARLIEST}`);
  for (const [index, agent_id] of ["open", "lost"].entries()) {
    const { line } = hashRecord({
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

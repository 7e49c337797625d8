// Turns a DeadBolt store into ours, in one transaction, after putting a copy of it and its JSONL file aside.
import type { DatabaseSync } from "node:sqlite";
import { Failure, messageOf, unlessMissing } from "../../../host/failure.ts";
import { osUser } from "../../../host/os_user.ts";
import { hint, printable } from "../../../host/output.ts";
import { inTransaction } from "../../../host/sqlite.ts";
import { canonical } from "../../../seal/json.ts";
import { blankLease } from "../../model/lease.ts";
import { foldMigrated, genesis, hashRecord, type Head, withTime } from "../../model/record.ts";
import { type Kind, type Lease, newGateRow, type Row } from "../../model/rows.ts";
import { recordBaseline } from "../baseline.ts";
import { readCredentials, readDeadboltEvents, readGrants, readLeases, tablesOf } from "./deadbolt_rows.ts";
import { copyDatabase, copyTag, withExclusiveAccess } from "./exclusive.ts";
import { createTables } from "./schema.ts";
import type { SqliteSettings } from "./sqlite_backend.ts";
import { SqliteTables } from "./sqlite_tables.ts";

const FIRST_TABLES = ["leases", "events"];
const LATER_TABLES = ["exact_action_requirements", "action_grants", "admission_credentials"];
const ALL_TABLES = [...FIRST_TABLES, "event_sequence", ...LATER_TABLES];
/** The columns that restrict a lease. If they were missing, the migrated leases would allow more than the originals. */
const POLICY_COLUMNS =
  "tools_allow, dest_allow, offline_tools, hard_deadline_at, supervision_root, spend_cap_usd, spend_usd, irreversible";

/**
 * Migrates the open DeadBolt store of format `version`. If it fails, the store is as it was.
 * @throws {Failure} `store_unavailable`, naming what is in the way.
 */
export function migrateDeadbolt(db: DatabaseSync, settings: SqliteSettings, version: number): void {
  const { dbPath, eventsPath, clock } = settings;
  const suffix = `.deadbolt-${copyTag(clock)}.bak`;
  try {
    requireKnownShape(db, version);
    withExclusiveAccess(db, `migrate the DeadBolt store '${dbPath}'`, () => {
      // Everything is read once before anything is written, so that a refusal leaves no trace.
      const rows = { leases: readLeases(db), grants: readGrants(db), credentials: readCredentials(db) };
      for (const _event of readDeadboltEvents(db));
      copyDatabase(db, dbPath + suffix);
      // DeadBolt's file can contain lines that its table never got. Ours is written anew from the table.
      unlessMissing(() => Deno.renameSync(eventsPath, eventsPath + suffix));
      inTransaction(db, () => convert(db, rows, Math.floor(clock() / 1000)));
    });
    hint(printable(`Migrated DeadBolt's store. It is kept as it was in ${dbPath}${suffix}`));
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure("store_unavailable", `cannot migrate the DeadBolt store '${dbPath}': ${messageOf(error)}`);
  }
}

function requireKnownShape(db: DatabaseSync, version: number): void {
  const tables = tablesOf(db);
  const needed = version === 1 || LATER_TABLES.some((table) => tables.has(table)) ? ALL_TABLES : FIRST_TABLES;
  const missing = needed.find((table) => !tables.has(table));
  if (missing !== undefined) throw new Error(`it has no table ${missing}; is it another program's database?`);
  if (version === 1) db.prepare(`SELECT ${POLICY_COLUMNS} FROM leases`);
}

function convert(
  db: DatabaseSync,
  old: { leases: Map<string, Lease>; grants: Row<"grant">[]; credentials: Row<"credential">[] },
  now: number,
): void {
  const { leases, grants, credentials } = old;
  const gate = { ...newGateRow(), credentialIssued: credentials.length > 0 };
  const tables = new SqliteTables(db);
  createTables(db);
  let head: Head = genesis(gate.storeId);
  let sum = "";
  for (const event of readDeadboltEvents(db)) {
    const { seq, cid, kind, payload: { agent_id: agentId } } = event;
    // The stored hashes are kept, not recomputed, so that an audit still finds a record that was changed before.
    const { payload_sha256, class: type, premises, ts } = event;
    const payload = JSON.parse(canonical(event.payload));
    const lines = withTime(
      `${JSON.stringify({ cid, payload_sha256, seq, class: type, kind, payload, premises })}\n`,
      ts,
    );
    sum = foldMigrated(sum, lines);
    tables.write({ rows: [], evidence: [{ seq, cid, agentId, lines }] });
    head = { seq, cid };
    // An id whose lease was lost must not be made again.
    if (agentId !== undefined && (kind === "lease" || kind === "kill") && !leases.has(agentId)) {
      leases.set(agentId, { ...blankLease(agentId, now), state: "killed" });
    }
  }
  const seq = head.seq + 1;
  const payload = { actor: `user:${osUser()}`, migrated_digest: sum, prev: head.cid, store_id: gate.storeId, ts: now };
  const { cid, line } = hashRecord({ seq, kind: "migration", payload, premises: [] });
  const groups: [Kind, Row[]][] = [["gate", [gate]], ["lease", [...leases.values()]], ["grant", grants], [
    "credential",
    credentials,
  ]];
  const rows = groups.flatMap(([kind, rows]) => rows.map((row) => ({ kind, id: row.id, row })));
  tables.write({ rows, evidence: [{ seq, cid, agentId: undefined, lines: line }] });
  recordBaseline(tables, now);
  for (const table of ALL_TABLES) db.exec(`DROP TABLE IF EXISTS ${table}`);
}

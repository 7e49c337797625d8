import { CHECKED_KINDS, type RowNote } from "../../model/authority.ts";
import { newGateRow } from "../../model/rows.ts";
import { baselineNote, stateRecords } from "../baseline.ts";
import { currentVersion, FIRST_VERSION, isUnnoted, migrationStatements } from "../migrations.ts";
import { readStoredRows } from "./reports.ts";
import type { PostgresSession, Statement } from "./session.ts";
import {
  BEGIN,
  COMMIT,
  LOCK,
  readStatus,
  type StatusColumns,
  toStored,
  writeEvidence,
  writeRows,
} from "./statements.ts";

const FIRST_TABLES = [
  // Writers take turns by locking this table. It rarely changes, so no vacuum competes for that lock.
  "CREATE TABLE format (version integer NOT NULL)",
  `INSERT INTO format VALUES (${FIRST_VERSION.postgres})`,
  `CREATE TABLE state (
    kind text COLLATE "C", id text COLLATE "C", owner text COLLATE "C", json text NOT NULL, PRIMARY KEY (kind, id))`,
  "CREATE INDEX state_by_owner ON state (owner, kind) WHERE owner IS NOT NULL",
  // What the last few commits wrote to `state`, for other processes' caches. NULL means too much to list.
  "CREATE TABLE changes (version bigint PRIMARY KEY, rows text)",
  "INSERT INTO changes VALUES (0, NULL)",
  `CREATE TABLE evidence (seq bigint PRIMARY KEY, agent_id text COLLATE "C", cid text NOT NULL, lines text NOT NULL)`,
  "CREATE INDEX evidence_by_agent ON evidence (agent_id, seq)",
  // Compression would run while the lock is held.
  "ALTER TABLE evidence ALTER lines SET STORAGE EXTERNAL",
  "ALTER TABLE changes ALTER rows SET STORAGE EXTERNAL",
];

const FIND = `
  SELECT (SELECT true FROM pg_namespace WHERE nspname = $1),
    (SELECT true FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = 'format')`;

/** Whether a schema contains a store. */
export async function hasStore(session: PostgresSession, schema: string): Promise<boolean> {
  return (await session.run([FIND, schema]))[0]?.[1] === true;
}

/** Creates an empty store atomically, unless another host creates it first. */
export async function createStore(session: PostgresSession, schema: string): Promise<void> {
  const takeTurn = ["SELECT pg_advisory_xact_lock(hashtext('heddle'), hashtext($1))", schema] as const;
  const [hasSchema, hasStore] = (await session.run(BEGIN, takeTurn, [FIND, schema]))[0] ?? [];
  if (!hasStore) {
    // IF NOT EXISTS would need the right to create schemas even when this one has been made for us.
    if (!hasSchema) await session.run([`CREATE SCHEMA "${schema}"`]);
    const row = newGateRow();
    await session.run(...FIRST_TABLES.map((sql) => [sql] as const), ...migration(FIRST_VERSION.postgres));
    await session.run(writeRows([toStored({ kind: "gate", id: row.id, row })]));
  }
  await session.run(COMMIT);
}

/**
 * Migrates a store to the current format in one transaction, unless it is current or another host migrates it first.
 * @throws {Failure} `store_unavailable` for a format that this program does not know.
 */
export async function migrateStore(session: PostgresSession): Promise<void> {
  if (await versionAfter(session) === currentVersion("postgres")) return;
  const version = await versionAfter(session, BEGIN, LOCK);
  await session.run(...migration(version));
  if (isUnnoted("postgres", version)) await recordBaseline(session);
  await session.run(COMMIT);
}

/** Notes every row in evidence, unless the store is unused. */
async function recordBaseline(session: PostgresSession): Promise<void> {
  // The driver cannot know a statement's columns.
  const [, nowMs, last] = (await session.run(readStatus({ version: undefined, seenSeq: 0 })))[0] as StatusColumns;
  if (last === null) return;
  const notes: RowNote[] = [];
  for (const kind of CHECKED_KINDS) {
    for await (const row of readStoredRows((statement) => session.run(statement), kind)) {
      notes.push(baselineNote(kind, row));
    }
  }
  for (const block of stateRecords(notes, { seq: Number(last[0]), cid: last[1] }, Math.floor(nowMs / 1000))) {
    await session.run(writeEvidence([block]));
  }
}

/** Runs any statements that are given, then reads the store's format. */
export async function versionAfter(session: PostgresSession, ...before: Statement[]): Promise<number> {
  return Number((await session.run(...before, ["SELECT version FROM format"]))[0]?.[0]);
}

function migration(version: number): Statement[] {
  const statements = migrationStatements("postgres", version).map((sql) => [sql] as const);
  return [...statements, [`UPDATE format SET version = ${currentVersion("postgres")}`]];
}

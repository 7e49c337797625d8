// Creates and migrates the tables of a SQLite store.
import type { DatabaseSync } from "node:sqlite";
import { currentVersion, FIRST_VERSION, migrationStatements } from "../migrations.ts";

const FIRST_TABLES = `
  CREATE TABLE state (kind TEXT, id TEXT, owner TEXT, json TEXT NOT NULL, PRIMARY KEY (kind, id)) WITHOUT ROWID;
  CREATE INDEX state_by_owner ON state (kind, owner) WHERE owner IS NOT NULL;
  CREATE TABLE evidence (seq INTEGER PRIMARY KEY, agent_id TEXT, cid TEXT NOT NULL, lines TEXT NOT NULL);
  CREATE TABLE evidence_by_agent (agent_id TEXT, seq INTEGER, PRIMARY KEY (agent_id, seq)) WITHOUT ROWID`;

/**
 * For each table, the condition for rows that contain calls' arguments. Copies omit them, since nothing would ever
 * erase them there.
 */
export const PRIVATE_ROWS = { state: "kind IN ('review', 'reviewArguments')", journal: "true" } as const;

/** Deletes the reviews from a database that is not in service, where nothing would ever erase their arguments. */
export const ERASE_REVIEWS = `PRAGMA secure_delete = ON; DELETE FROM state WHERE ${PRIVATE_ROWS.state}`;

/** Returns a database's format version. */
export function versionOf(db: DatabaseSync): number {
  return Number(db.prepare("PRAGMA user_version").get()?.user_version);
}

/** Creates the tables in the current format. The caller has begun a transaction. */
export function createTables(db: DatabaseSync): void {
  db.exec(FIRST_TABLES);
  migrateTables(db, FIRST_VERSION.sqlite);
}

/**
 * Brings the tables from `version` to the current format. The caller has begun a transaction.
 * @throws {Failure} `store_unavailable` for a version that this program does not know.
 */
export function migrateTables(db: DatabaseSync, version: number): void {
  for (const statement of migrationStatements("sqlite", version)) db.exec(statement);
  db.exec(`PRAGMA user_version = ${currentVersion("sqlite")}`);
}

/** Deletes the journal from a database that is not in service. One of an earlier format has none. */
export function dropJournal(db: DatabaseSync): void {
  if (db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'journal'").get() === undefined) return;
  db.exec("PRAGMA secure_delete = ON; DELETE FROM journal");
}

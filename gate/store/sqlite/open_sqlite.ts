import type { DatabaseSync } from "node:sqlite";
import { Failure, messageOf, unlessMissing } from "../../../host/failure.ts";
import { inTransaction, openDatabase } from "../../../host/sqlite.ts";
import { newGateRow } from "../../model/rows.ts";
import type { Backend } from "../backend.ts";
import { databaseFiles, requirePrivateState } from "../private_state.ts";
import { SqliteBackend, type SqliteSettings } from "./sqlite_backend.ts";
import { SqliteTables, STORE_VERSION } from "./sqlite_tables.ts";
import { WriteLock } from "./write_lock.ts";

/** Twice the default halves the writes of a full batch, and costs a single admission nothing that shows. */
const PAGE_BYTES = 8192;

/**
 * Opens the store, creating it or migrating DeadBolt's if need be. With `inspect`, a store that the JSONL file is
 * ahead of opens too, so that it can be audited; it still takes no write.
 * @throws {Failure} `store_unavailable`, saying why.
 */
export async function openSqlite(settings: SqliteSettings, options: { inspect?: boolean } = {}): Promise<Backend> {
  const { dbPath, eventsPath } = settings;
  try {
    requirePrivateState([...databaseFiles(dbPath), eventsPath]);
    using undo = new DisposableStack();
    const lock = undo.adopt(new WriteLock(`${dbPath}.lock`), (lock) => lock.close());
    const backend = await lock.withLock(async () => {
      const moved = options.inspect ? undefined : movedTo(dbPath);
      if (moved !== undefined) {
        throw new Failure("store_unavailable", `'${dbPath}' has been moved to ${moved}; set HEDDLE_STORE to reach it`);
      }
      const db = undo.adopt(openDatabase(dbPath, { durable: true, pageBytes: PAGE_BYTES }), (db) => db.close());
      const migrated = await bringToVersion(db, settings);
      const backend = new SqliteBackend(db, lock, settings);
      if (!options.inspect) { while (!backend.followMirror() && migrated); }
      return backend;
    });
    undo.move();
    return backend;
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure("store_unavailable", `cannot open the store '${dbPath}': ${messageOf(error)}`, { cause: error });
  }
}

/** The file that retires a store once it has been copied to PostgreSQL. */
export function movedNotePath(dbPath: string): string {
  return `${dbPath}.moved`;
}

/** Where a store has been moved to, if it has. */
export function movedTo(dbPath: string): string | undefined {
  return unlessMissing(() => Deno.readTextFileSync(movedNotePath(dbPath)))?.trim();
}

/** The format that a database says it has. */
export function versionOf(db: DatabaseSync): number {
  return Number(db.prepare("PRAGMA user_version").get()?.user_version);
}

/** Tells whether it migrated a DeadBolt store. */
async function bringToVersion(db: DatabaseSync, settings: SqliteSettings): Promise<boolean> {
  const { dbPath, eventsPath } = settings;
  const version = versionOf(db);
  if (version === STORE_VERSION) return false;
  if (version > 1) {
    const message = `'${dbPath}' has store format ${version}, and this program knows ${STORE_VERSION}; upgrade it`;
    throw new Failure("store_unavailable", message);
  }
  if (version === 1 || db.prepare("SELECT 1 FROM sqlite_schema").get() !== undefined) {
    (await import("./migrate_deadbolt.ts")).migrateDeadbolt(db, settings, version);
    return true;
  }
  if (unlessMissing(() => Deno.statSync(eventsPath))?.size) {
    const advice = "bring it back with `heddle gate restore`, or move that file away to start afresh";
    throw new Failure(
      "store_unavailable",
      `'${eventsPath}' holds evidence but the store '${dbPath}' is gone; ${advice}`,
    );
  }
  inTransaction(db, () => {
    const tables = new SqliteTables(db);
    const row = newGateRow();
    tables.create();
    tables.write({ rows: [{ kind: "gate", id: row.id, row }], evidence: [] });
  });
  return false;
}

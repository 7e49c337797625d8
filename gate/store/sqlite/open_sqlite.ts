import type { DatabaseSync } from "node:sqlite";
import { Failure, messageOf, unlessMissing } from "../../../host/failure.ts";
import { hint, printable } from "../../../host/output.ts";
import { inTransaction, openDatabase } from "../../../host/sqlite.ts";
import { newGateRow } from "../../model/rows.ts";
import type { Backend } from "../backend.ts";
import { currentVersion, isUnnoted, requireKnownVersion } from "../migrations.ts";
import { databaseFiles, requirePrivateState } from "../private_state.ts";
import { createTables, migrateTables, PRIVATE_ROWS, versionOf } from "./schema.ts";
import { SqliteBackend, type SqliteSettings } from "./sqlite_backend.ts";
import { SqliteTables } from "./sqlite_tables.ts";
import { WriteLock } from "./write_lock.ts";

/**
 * Pages of twice the default size halve the writes of a full batch, at no measurable cost to one admission. With
 * `auto_vacuum`, `gate archive` can shorten the file a few pages at a time.
 */
const LAYOUT = "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL";

/**
 * Opens the store, creating or migrating it as needed. With `inspect`, it also opens a store that is behind its JSONL
 * file, so that it can be audited. Writes to such a store still fail.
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
      const db = undo.adopt(openDatabase(dbPath, { durable: true, layout: LAYOUT }), (db) => db.close());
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

/** Creates the store's tables, or migrates them to the current format. Returns whether it migrated a DeadBolt store. */
async function bringToVersion(db: DatabaseSync, settings: SqliteSettings): Promise<boolean> {
  const version = versionOf(db);
  if (version === currentVersion("sqlite")) return false;
  if (version > 1) {
    await migrate(db, settings, version);
    return false;
  }
  if (version === 1 || db.prepare("SELECT 1 FROM sqlite_schema").get() !== undefined) {
    (await import("./migrate_deadbolt.ts")).migrateDeadbolt(db, settings, version);
    return true;
  }
  refuseLostStore(settings);
  inTransaction(db, () => {
    const tables = new SqliteTables(db);
    const row = newGateRow();
    createTables(db);
    tables.write({ rows: [{ kind: "gate", id: row.id, row }], evidence: [] });
  });
  return false;
}

/** Brings a store of an earlier format to the current one, after putting a copy of it aside. */
async function migrate(db: DatabaseSync, { dbPath, clock }: SqliteSettings, version: number): Promise<void> {
  requireKnownVersion("sqlite", version);
  const { copyDatabase, copyTag } = await import("./exclusive.ts");
  const backupPath = `${dbPath}.format-${version}-${copyTag(clock)}.bak`;
  copyDatabase(db, backupPath, PRIVATE_ROWS);
  const { recordBaseline } = await import("../baseline.ts");
  inTransaction(db, () => {
    migrateTables(db, version);
    if (isUnnoted("sqlite", version)) recordBaseline(new SqliteTables(db), Math.floor(clock() / 1000));
  });
  hint(printable(`Upgraded the store to format ${currentVersion("sqlite")}. A backup is in ${backupPath}`));
}

/**
 * Checks that a missing store never existed, and has not been lost.
 * @throws {Failure} `store_unavailable` when the JSONL file has evidence.
 */
export function refuseLostStore({ dbPath, eventsPath }: Omit<SqliteSettings, "clock">): void {
  if (unlessMissing(() => Deno.statSync(eventsPath))?.size) {
    const advice = "bring it back with `heddle gate restore`, or move that file away to start afresh";
    throw new Failure(
      "store_unavailable",
      `'${eventsPath}' holds evidence but the store '${dbPath}' is gone; ${advice}`,
    );
  }
}

import { DatabaseSync } from "node:sqlite";
import { touchPrivate } from "./private_files.ts";

const BUSY_TIMEOUT_MS = 5000;
const RETRY_MS = 5;

/**
 * Returns whether SQLite failed only because another connection holds a lock. It matches the message, because errors
 * from `exec()` have no code.
 */
export function isBusy(error: unknown): boolean {
  return error instanceof Error && /database (table )?is locked/.test(error.message);
}

/**
 * Opens a 0600 database in WAL mode, creating it if needed. `durable` syncs each commit, which a cache does not need.
 * `layout` is pragmas for a new database. SQLite gives the `-wal` and `-shm` files the mode of the database.
 */
export function openDatabase(path: string, options: { durable: boolean; layout?: string }): DatabaseSync {
  touchPrivate(path);
  const db = new DatabaseSync(path);
  const deadlineMs = performance.now() + BUSY_TIMEOUT_MS;
  const synchronous = options.durable ? "FULL" : "NORMAL";
  for (;;) {
    try {
      if (options.layout !== undefined && Deno.statSync(path).size === 0) db.exec(options.layout);
      db.exec(`PRAGMA busy_timeout=${BUSY_TIMEOUT_MS}; PRAGMA journal_mode=WAL; PRAGMA synchronous=${synchronous}`);
      // On macOS a plain fsync stops at the drive's cache.
      if (options.durable && Deno.build.os === "darwin") db.exec("PRAGMA fullfsync=ON");
      return db;
    } catch (error) {
      // The switch to WAL ignores the busy timeout when two processes open a new database at once, so retry here.
      if (!isBusy(error) || performance.now() > deadlineMs) {
        db.close();
        throw error;
      }
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
    }
  }
}

/** Runs `work` in one write transaction, which is rolled back if it throws. */
export function inTransaction<T>(db: DatabaseSync, work: () => T): T {
  db.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    db.exec("COMMIT");
    return result;
  } catch (error) {
    if (db.isTransaction) db.exec("ROLLBACK");
    throw error;
  }
}

import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { Failure, unlessMissing } from "../../../host/failure.ts";
import { inTransaction, openDatabase } from "../../../host/sqlite.ts";

/** A SQLite cache of each record's position in the file, and of each run's last known state. */
export interface LogIndex extends Disposable {
  /** The first row of a query, whose columns the caller names in `T`. */
  get<T>(sql: string, ...values: SQLInputValue[]): T | undefined;
  all<T>(sql: string, ...values: SQLInputValue[]): T[];
  run(sql: string, ...values: SQLInputValue[]): void;
  transaction<T>(work: () => T): T;
  /** A transaction that stays open while its work yields. */
  slicedTransaction(work: () => Generator<void>): Generator<void>;
}

/** The name of the index in the state directory. */
export const INDEX_FILE = "runs.index";

const INDEX_VERSION = 1;
const MAX_LEFT_WAL_BYTES = 256 << 10;
const CACHE_KIB = 8192;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS lines (seq INTEGER PRIMARY KEY, offset INT, length INT, number INT, run TEXT, head BLOB);
  CREATE INDEX IF NOT EXISTS lines_by_run ON lines (run);
  -- A define that differs from the one before only in its time is no new version. original is the seq of the first.
  CREATE TABLE IF NOT EXISTS defines (
    name TEXT, seq INT, digest TEXT, content TEXT, original INT, PRIMARY KEY (name, seq)
  ) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS defines_by_digest ON defines (name, digest);
  CREATE TABLE IF NOT EXISTS unreadable (seq INTEGER PRIMARY KEY);
  -- The key of an agent that has signed without a seal is ''.
  CREATE TABLE IF NOT EXISTS signers (agent TEXT, key TEXT, seq INT, PRIMARY KEY (agent, key)) WITHOUT ROWID;
  -- Only seq is used: each process checks these records itself.
  CREATE TABLE IF NOT EXISTS rotations (seq INTEGER PRIMARY KEY, agent TEXT, key TEXT, sound INT);
  -- records and head survive a rebuild. The later columns summarise the last replay, and are valid while fresh is 1.
  CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, records INT, head TEXT, checked INT DEFAULT 0, fresh INT DEFAULT 0,
    workflow TEXT, digest TEXT, state TEXT, window TEXT, entered_at TEXT, last_at TEXT, transitions INT, unsealed INT,
    finished INT, cancelled INT, waiting INT, damage TEXT
  ) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS stale_runs ON runs (id) WHERE fresh = 0;
  CREATE TABLE IF NOT EXISTS seeds (run TEXT, step TEXT, visit INT, id TEXT, PRIMARY KEY (run, step)) WITHOUT ROWID;
  PRAGMA user_version = ${INDEX_VERSION};
`;

/**
 * Opens the index at `path`, or with no path a temporary one.
 * @throws {Failure} `newer_format` when a later Heddle wrote it.
 */
export function openIndex(path: string | undefined): LogIndex {
  const db = path === undefined ? new DatabaseSync("") : openDatabase(path, { durable: false });
  const index = wrapIndex(db);
  try {
    const version = index.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
    if (version > INDEX_VERSION) {
      throw new Failure("newer_format", `${path} is index version ${version}; upgrade Heddle, or delete that file`);
    }
    db.exec(`PRAGMA cache_size = -${CACHE_KIB}`);
    if (version === 0) index.transaction(() => db.exec(SCHEMA));
    return index;
  } catch (error) {
    db.close();
    throw error;
  }
}

/** Takes over an open database, and prepares each statement once. */
export function wrapIndex(db: DatabaseSync): LogIndex {
  const statements = new Map<string, StatementSync>();
  const prepared = (sql: string): StatementSync => {
    let statement = statements.get(sql);
    if (statement === undefined) statements.set(sql, statement = db.prepare(sql));
    return statement;
  };
  return {
    // SQLite's rows are untyped, so each caller names the type beside its query.
    get: <T>(sql: string, ...values: SQLInputValue[]) => prepared(sql).get(...values) as T | undefined,
    all: <T>(sql: string, ...values: SQLInputValue[]) => prepared(sql).all(...values) as T[],
    run: (sql, ...values) => void prepared(sql).run(...values),
    transaction: (work) => inTransaction(db, work),
    *slicedTransaction(work): Generator<void> {
      db.exec("BEGIN IMMEDIATE");
      try {
        yield* work();
        db.exec("COMMIT");
      } finally {
        if (db.isTransaction) db.exec("ROLLBACK");
      }
    },
    [Symbol.dispose]: () => db.close(),
  };
}

/** Returns whether an error means that SQLite's file is corrupt. */
export function isCorruptIndex(error: unknown): boolean {
  return error instanceof Error && /not a database|disk image is malformed|malformed database/.test(error.message);
}

/**
 * Returns whether the index's write-ahead file is large enough to close the index before exiting. Closing checkpoints
 * that file, and with the next write that costs four syncs. Leaving a small one for the next process to read is quicker
 * and as safe.
 */
export function isWorthClosing(stateDir: string): boolean {
  try {
    return Deno.statSync(`${stateDir}/${INDEX_FILE}-wal`).size > MAX_LEFT_WAL_BYTES;
  } catch {
    // The command itself reports a directory that cannot be read, and an error here would hide that report.
    return false;
  }
}

/** Deletes an index. The log has all that is needed to build another. */
export function deleteIndex(path: string): void {
  for (const suffix of ["-wal", "-shm", ""]) unlessMissing(() => Deno.removeSync(path + suffix));
}

/** Reads one of the index's few named values. */
export function readNote(index: LogIndex, name: "stamp" | "lost"): string | undefined {
  return index.get<{ value: string }>("SELECT value FROM notes WHERE name = ?", name)?.value || undefined;
}

/** Sets one of the index's named values. An empty string clears it. */
export function writeNote(index: LogIndex, name: "stamp" | "lost", value: string): void {
  index.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", name, value);
}

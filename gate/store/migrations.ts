// The steps that bring a store from the first released format to the present one. A new store is made in the first
// format and takes every step too, so new and upgraded stores are identical.
//
// Add a step whenever a row gains a field or a kind, even if it has no statements. Its new version number stops an
// older process, which would drop the fields that it does not know. Never edit or reorder a step that is released.
import { Failure } from "../../host/failure.ts";

/** The databases that a store can be in. */
export type Dialect = "sqlite" | "postgres";

/** One step: the statements for each database. All steps that a store lacks run in one transaction. */
export type Migration = Readonly<Record<Dialect, readonly string[]>>;

/** The version number of the first format. In SQLite, DeadBolt uses 0 and 1 and refuses anything higher. */
export const FIRST_VERSION: Readonly<Record<Dialect, number>> = { sqlite: 100, postgres: 1 };

/** Changes to rows are noted in evidence from here on, and evidence can be archived. */
const NOTE_ROWS: Migration = { sqlite: [], postgres: [] };

const MIGRATIONS: readonly Migration[] = [
  // A pin may lack the text of its definitions. The rename stops a running Heddle 0.1, which does not check a SQLite
  // store's version again but reads this column whenever another process has committed.
  { sqlite: ["ALTER TABLE evidence RENAME COLUMN cid TO last_cid"], postgres: [] },
  // The journal.
  {
    sqlite: [
      "CREATE TABLE journal (seq INTEGER PRIMARY KEY, agent_id TEXT NOT NULL, expires_at INTEGER NOT NULL, json NOT NULL)",
      "CREATE INDEX journal_by_expiry ON journal (expires_at) WHERE typeof(json) = 'text'",
    ],
    postgres: [
      "CREATE TABLE journal (seq bigint PRIMARY KEY, agent_id text NOT NULL, expires_at bigint NOT NULL, json text NOT NULL)",
      "CREATE INDEX journal_by_expiry ON journal (expires_at)",
      "ALTER TABLE journal ALTER json SET STORAGE EXTERNAL",
    ],
  },
  // Approvers, and their signatures on reviews, grants and leases.
  { sqlite: [], postgres: [] },
  NOTE_ROWS,
  // The `workflow` row, a lease's `workflowIds` and a run's `calls`.
  { sqlite: [], postgres: [] },
  // A lease counts as killed when an ancestor is, and a supervised root counts its descendants.
  { sqlite: [], postgres: [] },
  // A lease's `pinIgnore` and the `variants` of a pin.
  { sqlite: [], postgres: [] },
  // A rule's `effects` and `programs`, and a lease's `project`.
  { sqlite: [], postgres: [] },
  // A rule's `delegate`.
  { sqlite: [], postgres: [] },
  // The `log` of a binding or a pin, credentials for monitoring, and the shared workflow log: see shuttle/log/postgres/.
  {
    sqlite: [],
    postgres: [
      "CREATE TABLE run_lock ()",
      `CREATE TABLE run_lines (seq bigint PRIMARY KEY, head text NOT NULL, run text COLLATE "C", kind text, text text NOT NULL)`,
      "CREATE INDEX run_lines_by_run ON run_lines (run, seq) WHERE run IS NOT NULL",
      "CREATE INDEX run_lines_by_kind ON run_lines (kind, seq) WHERE kind IS NOT NULL",
      `CREATE TABLE run_defines (
        name text COLLATE "C", seq bigint, digest text, content text, original bigint, PRIMARY KEY (name, seq))`,
      "CREATE INDEX run_defines_by_digest ON run_defines (name, digest, seq)",
      "CREATE INDEX run_defines_first ON run_defines (name, seq) WHERE seq = original",
      `CREATE TABLE run_signers (agent text COLLATE "C", key text COLLATE "C", seq bigint, PRIMARY KEY (agent, key))`,
      `CREATE TABLE runs (
        id text COLLATE "C" PRIMARY KEY, lines integer NOT NULL, mark text, records integer, head text, fresh boolean,
        unsettled boolean, workflow text, month text, finished boolean, waiting boolean, summary text
      ) WITH (fillfactor = 70)`,
      "CREATE INDEX stale_runs ON runs (id) WHERE NOT fresh",
      "CREATE INDEX open_runs ON runs (id) WHERE NOT finished",
      "CREATE INDEX unsettled_runs ON runs (workflow) WHERE unsettled",
      `CREATE TABLE run_notes (name text COLLATE "C" PRIMARY KEY, text text NOT NULL)`,
    ],
  },
];

/** The version number of the format that this program reads and writes. */
export function currentVersion(dialect: Dialect): number {
  return FIRST_VERSION[dialect] + MIGRATIONS.length;
}

/**
 * The statements that bring a store from `version` to the current format.
 * @throws {Failure} `store_unavailable` when this program does not know that version.
 */
export function migrationStatements(dialect: Dialect, version: number): string[] {
  requireKnownVersion(dialect, version);
  return MIGRATIONS.slice(version - FIRST_VERSION[dialect]).flatMap((step) => step[dialect]);
}

/** Whether a store of this format has rows that its evidence never noted. See baseline.ts. */
export function isUnnoted(dialect: Dialect, version: number): boolean {
  return version - FIRST_VERSION[dialect] <= MIGRATIONS.indexOf(NOTE_ROWS);
}

/**
 * Refuses a store that this program can neither read nor migrate.
 * @throws {Failure} `store_unavailable`.
 */
export function requireKnownVersion(dialect: Dialect, version: number): void {
  const isKnown = version >= FIRST_VERSION[dialect] && version <= currentVersion(dialect);
  if (!isKnown) throw unknownVersion(dialect, version);
}

/**
 * Refuses a store whose format is not the current one, as after a newer program has migrated it.
 * @throws {Failure} `store_unavailable`.
 */
export function requireCurrentVersion(dialect: Dialect, version: number): void {
  if (version !== currentVersion(dialect)) throw unknownVersion(dialect, version);
}

function unknownVersion(dialect: Dialect, version: number): Failure {
  const known = currentVersion(dialect);
  const advice = version > known
    ? "upgrade Heddle and restart this process"
    : "restart this process, or name another store";
  return new Failure("store_unavailable", `found store format ${version}, and this program uses ${known}; ${advice}`);
}

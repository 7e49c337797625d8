import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { Failure } from "../../host/failure.ts";
import { makePrivateDir } from "../../host/private_files.ts";
import { inTransaction, openDatabase } from "../../host/sqlite.ts";
import { addFacts, type NodeFacts, type Nodes } from "../vocabulary.ts";

const FORMAT_VERSION = 1;

// A row contains a whole subject rather than one triple, so a record takes one write instead of eleven.
// `graph` is a month or the IRI of an identity graph. `run` is empty for a subject that belongs to no run.
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS store (id TEXT NOT NULL) STRICT;
  INSERT INTO store SELECT lower(hex(randomblob(16))) WHERE NOT EXISTS (SELECT 1 FROM store);
  CREATE TABLE IF NOT EXISTS windows (month TEXT PRIMARY KEY, iri TEXT NOT NULL, hash TEXT, quads INTEGER) STRICT;
  CREATE TABLE IF NOT EXISTS nodes (
    graph TEXT NOT NULL, run TEXT NOT NULL, subject TEXT NOT NULL, facts TEXT NOT NULL, UNIQUE (graph, run, subject)
  ) STRICT;
  CREATE TABLE IF NOT EXISTS blocks (
    month TEXT, run TEXT, offset INTEGER, length INTEGER NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (month, run, offset)
  ) STRICT, WITHOUT ROWID;
  PRAGMA user_version = ${FORMAT_VERSION}`;

/** A window. It is frozen when it has the hash of a pack. */
export interface WindowRow {
  month: string;
  iri: string;
  hash: string | null;
  quads: number | null;
}

/** A live subject, with its facts as JSON. */
export interface NodeRow {
  run: string;
  subject: string;
  facts: string;
}

/** Returns the IRI of the run that a subject belongs to, or an empty string. */
export function storedRunOf(subject: string, facts: NodeFacts): string {
  return facts.inRun?.[0] ?? (facts.currentState ? subject : "");
}

/** The embedded graph's database: its live windows, its registrations, and the blocks that contain each frozen run. */
export class GraphStore {
  readonly dir: string;
  readonly db: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  #readers = 0;

  /** @throws {Failure} `store_unavailable` when a newer program made the database. */
  constructor(dir: string) {
    makePrivateDir(dir);
    this.dir = dir;
    this.db = openDatabase(`${dir}/graph.db`, { durable: true });
    const version = Number(this.db.prepare("PRAGMA user_version").get()?.user_version);
    if (version === 0) inTransaction(this.db, () => this.db.exec(SCHEMA));
    if (version <= FORMAT_VERSION) return;
    this.db.close();
    throw new Failure("store_unavailable", `${dir}/graph.db has format ${version}, which needs a newer Heddle`);
  }

  /** Runs a query. The caller names the type of its rows, which the STRICT tables guarantee. */
  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#prepared(sql).all(...values) as Row[];
  }

  /** As `all`, one row at a time. */
  each<Row>(sql: string, ...values: SQLInputValue[]): Iterable<Row> {
    return this.db.prepare(sql).iterate(...values) as Iterable<Row>;
  }

  /** Runs a statement, and returns the number of rows changed. */
  run(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.#prepared(sql).run(...values).changes);
  }

  /** Runs reads against one consistent snapshot, even if another process freezes or thaws a window meanwhile. */
  async snapshot<T>(read: () => Promise<T>): Promise<T> {
    // Reads that overlap share one transaction.
    if (this.#readers++ === 0) this.db.exec("BEGIN");
    try {
      return await read();
    } finally {
      if (--this.#readers === 0) this.db.exec("COMMIT");
    }
  }

  windows(): WindowRow[] {
    return this.all("SELECT * FROM windows ORDER BY month");
  }

  /** Returns a row for each of these runs and each window that contains part of it. */
  placesOf(runs: readonly string[]): (Pick<WindowRow, "month" | "hash"> & { run: string })[] {
    return this.all(
      `SELECT month, hash, value AS run FROM windows CROSS JOIN json_each(?) WHERE iif(hash IS NULL,
         EXISTS (SELECT 1 FROM nodes WHERE graph = windows.month AND run = value),
         EXISTS (SELECT 1 FROM blocks WHERE month = windows.month AND run = value)) ORDER BY month`,
      JSON.stringify(runs),
    );
  }

  /** Returns the live subjects of a graph, ordered by run. */
  nodes(graph: string): Iterable<NodeRow> {
    return this.each("SELECT run, subject, facts FROM nodes WHERE graph = ? ORDER BY run, subject", graph);
  }

  /** Adds facts to a live graph, skipping those that it has already. */
  add(graph: string, nodes: Nodes): void {
    const where = "WHERE graph = ? AND run = ? AND subject = ?";
    for (const [subject, facts] of nodes) {
      const key = [graph, storedRunOf(subject, facts), subject];
      if (this.run("INSERT OR IGNORE INTO nodes VALUES (?, ?, ?, ?)", ...key, JSON.stringify(facts))) continue;
      const known = toNodes(this.all(`SELECT subject, facts FROM nodes ${where}`, ...key));
      if (!addFacts(known, subject, facts)) continue;
      this.run(`UPDATE nodes SET facts = ? ${where}`, JSON.stringify(known.get(subject)), ...key);
    }
  }

  #prepared(sql: string): StatementSync {
    return this.#statements.getOrInsertComputed(sql, () => this.db.prepare(sql));
  }
}

/** Decodes rows. */
export function toNodes(rows: Iterable<Omit<NodeRow, "run">>): Nodes {
  return new Map(Array.from(rows, ({ subject, facts }) => [subject, JSON.parse(facts)]));
}

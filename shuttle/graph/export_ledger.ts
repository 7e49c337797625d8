import { DatabaseSync } from "node:sqlite";
import { sleep } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { lockFile } from "../../host/file_lock.ts";
import { makePrivateDir } from "../../host/private_files.ts";
import { inTransaction, openDatabase } from "../../host/sqlite.ts";
import { asText } from "../../seal/json.ts";
import type { RunLog } from "../log/run_log.ts";
import type { Entry } from "../model/record.ts";
import type { Shuttle } from "../shuttle.ts";
import { EMBEDDED, type Target } from "./destination.ts";
import { monthOfRecord } from "./record_nodes.ts";
import { ledgerNote, ledgerPrefix, loadNotes } from "./shared_ledger.ts";
import { appendQuarantine, readUpstreamQuarantine, readWatermark, writeWatermark } from "./upstream_files.ts";

const LEDGER_VERSION = 1;
const TURN_POLL_MS = 500;

// `upstream` marks the one destination that shuttle's watermark and quarantine files refer to.
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS positions (
    destination TEXT PRIMARY KEY, store TEXT NOT NULL, records INTEGER NOT NULL, head TEXT, upstream INTEGER NOT NULL
  ) STRICT;
  CREATE TABLE IF NOT EXISTS quarantine (
    destination TEXT, seq INTEGER, month TEXT, type TEXT NOT NULL, name TEXT NOT NULL, error TEXT NOT NULL,
    PRIMARY KEY (destination, seq)
  ) STRICT, WITHOUT ROWID;
  PRAGMA user_version = ${LEDGER_VERSION}`;

/** A record that was not exported. `name` is that of its run or its workflow. */
export interface Quarantined {
  seq: number;
  type: string;
  name: string;
  error: string;
}

/** Summarises a refused record. */
export function toQuarantined({ seq, record }: Entry, error: string): Quarantined {
  return { seq, type: asText(record.type), name: asText(record.run ?? record.name ?? "-"), error };
}

/** One line that names a quarantined record. */
export function describeQuarantined({ seq, type, name, error }: Quarantined): string {
  return `seq ${seq} ${type} ${name}: ${error}`;
}

type Row = { store: string; records: number; head: string | null; upstream: number };

/**
 * Tracks how much of the log has been exported to one destination, and which of those records were refused. While it is
 * open, no other export, freeze or thaw runs in this state directory or, if a shared log is exported to a server, on
 * any host.
 */
export class ExportLedger implements Disposable {
  readonly #resources = new DisposableStack();
  readonly #db: DatabaseSync;
  readonly #log: RunLog;
  readonly #stateDir: string;
  readonly #destination: string;
  readonly #row: Row;
  /** For a ledger that hosts share, the notes that have changed since the last {@link flush}. */
  readonly #unsaved: Map<string, string | null> | undefined;

  /** Opens the ledger once the export lock is free, and refreshes the log. */
  static async open(shuttle: Shuttle, target: Target): Promise<ExportLedger> {
    const { stateDir } = shuttle.settings;
    makePrivateDir(stateDir);
    using resources = new DisposableStack();
    resources.use(await lockFile(`${stateDir}/export.lock`));
    const { log } = shuttle;
    const shared = target.destination === EMBEDDED ? undefined : log.shared;
    while (shared && resources.use(await log.tryTurn("export")) === undefined) await sleep(TURN_POLL_MS);
    const db = resources.use(
      shared ? new DatabaseSync(":memory:") : openDatabase(`${stateDir}/export.db`, { durable: true }),
    );
    const version = Number(db.prepare("PRAGMA user_version").get()?.user_version);
    if (version > LEDGER_VERSION) {
      throw new Failure("newer_format", `${stateDir}/export.db has format ${version}, which needs a newer Heddle`);
    }
    if (version === 0) inTransaction(db, () => db.exec(SCHEMA));
    if (shared) loadNotes(db, (await shared.read(ledgerPrefix(target.destination))).values());
    await log.refresh();
    const ledger = new ExportLedger(shuttle, target, db);
    await ledger.#followUpstream();
    ledger.#resources.use(resources.move());
    return ledger;
  }

  private constructor(shuttle: Shuttle, target: Target, db: DatabaseSync) {
    this.#db = db;
    this.#log = shuttle.log;
    this.#stateDir = shuttle.settings.stateDir;
    this.#destination = target.destination;
    this.#unsaved = shuttle.log.shared && target.destination !== EMBEDDED ? new Map() : undefined;
    this.#row = inTransaction(this.#db, () => this.#load(target));
  }

  /** How many records have been processed: sent or quarantined. */
  get position(): number {
    return this.#row.records;
  }

  /** The count in shuttle's watermark file, or 0 if that file refers to another destination. */
  get upstreamPosition(): number {
    return this.#row.upstream ? readWatermark(this.#stateDir) : 0;
  }

  /** Returns whether the log still begins with the records that were processed. */
  async matchesLog(): Promise<boolean> {
    const { records, head } = this.#row;
    return head === null ? records <= this.#log.head().records : await this.#log.passesThrough({ records, head });
  }

  /** Makes the changes to a shared ledger durable. Changes to a local ledger are durable at once. */
  async flush(): Promise<void> {
    if (this.#unsaved !== undefined) await this.#log.shared?.write(this.#unsaved);
    this.#unsaved?.clear();
  }

  /** Moves the position. */
  moveTo(records: number, head: string | null): void {
    Object.assign(this.#row, { records, head });
    this.#save(this.#row);
    if (this.#row.upstream) writeWatermark(this.#stateDir, records);
  }

  /** Resets the position to the start, and empties the quarantine. */
  reset(): void {
    this.#clearQuarantine();
    this.moveTo(0, null);
  }

  /** Puts a record in quarantine. */
  quarantine(entry: Entry, error: string): Quarantined {
    const held = this.#addToQuarantine(entry, error);
    const { seq, type, name: run } = held;
    appendQuarantine(this.#stateDir, { at: entry.record.at ?? null, error, run, seq, to: this.#destination, type });
    return held;
  }

  /** Takes records out of the quarantine. */
  release(seqs: readonly number[]): void {
    const sql = "DELETE FROM quarantine WHERE destination = ? AND seq IN (SELECT value FROM json_each(?)) RETURNING *";
    for (const row of this.#db.prepare(sql).all(this.#destination, JSON.stringify(seqs))) {
      this.#unsaved?.set(ledgerNote(row)[0], null);
    }
  }

  /** The records in quarantine, or those of one window, in the order of the log. */
  quarantined(month?: string): Quarantined[] {
    const sql = "SELECT seq, type, name, error FROM quarantine WHERE destination = ?1 AND (?2 IS NULL OR month = ?2)";
    // The STRICT table guarantees this type.
    return this.#db.prepare(`${sql} ORDER BY seq`).all(this.#destination, month ?? null) as unknown as Quarantined[];
  }

  countQuarantined(): number {
    const sql = "SELECT count(*) AS count FROM quarantine WHERE destination = ?";
    return Number(this.#db.prepare(sql).get(this.#destination)?.count);
  }

  [Symbol.dispose](): void {
    this.#resources.dispose();
  }

  #load({ graph, isUpstreams }: Target): Row {
    // The STRICT table guarantees this type.
    let row = this.#db.prepare("SELECT * FROM positions WHERE destination = ?").get(this.#destination) as
      | Row
      | undefined;
    // A graph that was deleted and recreated contains none of our records, so start again.
    if (row?.store !== graph.storeId) {
      this.#clearQuarantine();
      const isTaken = this.#db.prepare("SELECT 1 FROM positions WHERE upstream").get() !== undefined;
      row = {
        store: graph.storeId,
        records: 0,
        head: null,
        upstream: Number(isUpstreams && !isTaken && !this.#unsaved),
      };
    }
    this.#save(row);
    return row;
  }

  /** Catches up with what shuttle itself has exported or quarantined since Heddle's last export. */
  async #followUpstream(): Promise<void> {
    const [row, records] = [this.#row, this.upstreamPosition];
    if (records <= row.records) return;
    for (const { seq, error } of readUpstreamQuarantine(this.#stateDir)) {
      const entry = typeof seq === "number" && seq >= row.records ? await this.#log.entryAt(seq) : undefined;
      if (entry !== undefined) this.#addToQuarantine(entry, String(error));
    }
    this.#save(Object.assign(row, { records, head: null }));
  }

  #addToQuarantine(entry: Entry, error: string): Quarantined {
    const held = toQuarantined(entry, error);
    this.#put("quarantine", held.seq, monthOfRecord(entry.record) ?? null, held.type, held.name, error);
    return held;
  }

  #clearQuarantine(): void {
    this.release(this.quarantined().map(({ seq }) => seq));
  }

  #save({ store, records, head, upstream }: Row): void {
    this.#put("positions", store, records, head, upstream);
  }

  #put(table: string, ...values: (string | number | null)[]): void {
    const sql = `INSERT OR REPLACE INTO ${table} VALUES (?${", ?".repeat(values.length)}) RETURNING *`;
    for (const row of this.#db.prepare(sql).all(this.#destination, ...values)) this.#unsaved?.set(...ledgerNote(row));
  }
}

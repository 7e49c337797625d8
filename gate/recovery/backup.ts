import { DatabaseSync } from "node:sqlite";
import { Failure, messageOf, unlessMissing } from "../../host/failure.ts";
import { parentOf } from "../../host/paths.ts";
import { syncDir } from "../../host/private_files.ts";
import { readLines } from "../../host/read_lines.ts";
import { inTransaction, openDatabase } from "../../host/sqlite.ts";
import { auditChain, type ChainOptions } from "../evidence/audit_chain.ts";
import { type EvidenceRecord, timeOf } from "../model/record.ts";
import { GATE_ROW } from "../model/rows.ts";
import { Ledger } from "../store/ledger.ts";
import { requireKnownVersion } from "../store/migrations.ts";
import { databaseFiles, requirePrivateState } from "../store/private_state.ts";
import type { GateSettings } from "../store/settings.ts";
import { alone, copyDatabase, copyTag } from "../store/sqlite/exclusive.ts";
import { ERASE_REVIEWS, migrateTables, versionOf } from "../store/sqlite/schema.ts";
import type { SqliteSettings } from "../store/sqlite/sqlite_backend.ts";
import { SqliteTables } from "../store/sqlite/sqlite_tables.ts";
import { WriteLock } from "../store/sqlite/write_lock.ts";
import { closeGap, replayRestriction } from "./replay_restriction.ts";

/** What a restore did. */
export interface Restored {
  /** How many later records were taken from the JSONL file. */
  replayed: number;
  /** Agents that were left paused because their settings changed after the backup. */
  paused: string[];
  /** Whether the JSONL file could not say all that happened since, which halts the gate. */
  hasGap: boolean;
  /** Whether the gate was left halted, for that or by a halt of its own. */
  halted: boolean;
}

/**
 * Copies the store to a new file, consistently, while others go on using it. Arguments under review are left out.
 * @throws {Failure} `bad_request` when the file exists or cannot be made, or the store is not SQLite.
 */
export function backup(settings: GateSettings, path: string): void {
  requireSqlite(settings, "back it up with pg_dump or the server's own archiving");
  using db = openDatabase(settings.dbPath, { durable: true });
  try {
    copyDatabase(db, path, ERASE_REVIEWS);
  } catch (error) {
    const why = error instanceof Deno.errors.AlreadyExists ? "it exists; choose a new name" : messageOf(error);
    throw new Failure("bad_request", `cannot back up to '${path}': ${why}`);
  }
}

/**
 * Puts a backup in the store's place, with all the evidence that the JSONL file has gained since and every restriction
 * in it. The store that was there is kept beside it, less its reviews. A failure changes nothing.
 * @throws {Failure} when the store is in use, or the backup or the JSONL file is not sound.
 */
export async function restore(settings: GateSettings, from: { path: string; actor: string }): Promise<Restored> {
  requireSqlite(settings, "restore it with pg_restore or the server's own recovery");
  const { dbPath, eventsPath, clock } = settings;
  requirePrivateState([...databaseFiles(dbPath), eventsPath]);
  const draft = `${dbPath}.${crypto.randomUUID()}.tmp`;
  using undo = new DisposableStack();
  const lock = undo.adopt(new WriteLock(`${dbPath}.lock`), (lock) => lock.close());
  undo.defer(() => unlessMissing(() => Deno.removeSync(draft)));
  return await lock.withLock(async () => {
    const replacedSeq = onReplaced(dbPath, lastSeqOf)?.result ?? 0;
    copyBackup(from.path, draft);
    const restored = await rollForward(draft, settings, { actor: from.actor, replacedSeq });
    const fate = onReplaced(dbPath, (db) => db.exec(ERASE_REVIEWS)) ? "replaced" : "damaged";
    const aside = `${dbPath}.${fate}-${copyTag(clock)}`;
    for (const suffix of ["-wal", "-shm", "-journal", ""]) {
      unlessMissing(() => Deno.renameSync(dbPath + suffix, aside + suffix));
    }
    Deno.renameSync(draft, dbPath);
    syncDir(parentOf(dbPath));
    return restored;
  });
}

function requireSqlite({ storeUrl }: GateSettings, advice: string): void {
  if (storeUrl !== undefined) throw new Failure("bad_request", `the store is on PostgreSQL (HEDDLE_STORE); ${advice}`);
}

/**
 * Runs `work` on the store that is to be replaced. Gives nothing when that is missing or too damaged.
 * @throws {Failure} `store_unavailable` when it is in use.
 */
function onReplaced<T>(dbPath: string, work: (db: DatabaseSync) => T): { result: T } | undefined {
  if (unlessMissing(() => Deno.statSync(dbPath)) === undefined) return undefined;
  try {
    using db = new DatabaseSync(dbPath);
    return { result: alone(db, `replace the store '${dbPath}'`, () => work(db)) };
  } catch (error) {
    // A store that is too damaged to open is what a restore is for.
    if (error instanceof Failure) throw error;
    return undefined;
  }
}

/** The last record of a store in any of Heddle's formats. */
function lastSeqOf(db: DatabaseSync): number {
  return Number(db.prepare("SELECT max(seq) AS seq FROM evidence").get()?.seq);
}

/** Copies a backup, and brings the copy to the current format. */
function copyBackup(path: string, draft: string): void {
  try {
    using db = new DatabaseSync(path, { readOnly: true });
    const version = versionOf(db);
    requireKnownVersion("sqlite", version);
    copyDatabase(db, draft);
    using copy = new DatabaseSync(draft);
    inTransaction(copy, () => migrateTables(copy, version));
  } catch (error) {
    throw new Failure("bad_request", `cannot restore from '${path}': ${messageOf(error)}`);
  }
}

async function rollForward(
  draft: string,
  { eventsPath, clock }: SqliteSettings,
  { actor, replacedSeq }: { actor: string; replacedSeq: number },
): Promise<Restored> {
  using db = new DatabaseSync(draft);
  const tables = new SqliteTables(db);
  const backupHead = tables.head();
  const paused = new Set<string>();
  // A record is replayed as its own actor at its own time, so that a clip gets the cid that it has in the chain.
  const apply = <T>(change: (ledger: Ledger) => T, replayed?: EvidenceRecord): T => {
    const source = {
      nowMs: replayed === undefined ? clock() : timeOf(replayed) * 1000,
      head: () => tables.head(),
      row: tables.row.bind(tables),
      ownedIds: tables.ownedIds.bind(tables),
    };
    const ledger = new Ledger(source, 0);
    ledger.actor = String(replayed?.payload.actor ?? actor);
    const result = change(ledger);
    tables.write(replayed === undefined ? ledger.changes() : { ...ledger.changes(), evidence: [] });
    return result;
  };
  const visit: ChainOptions["visit"] = (record, line, event) => {
    const { seq, cid, payload } = record;
    if (seq === backupHead?.seq && cid !== backupHead.cid) return "is not the one in the backup";
    if (seq <= (backupHead?.seq ?? 0)) return undefined;
    if (event !== undefined) apply((ledger) => replayRestriction(ledger, event, paused), record);
    tables.write({ rows: [], evidence: [{ seq, cid, agentId: payload.agent_id, lines: `${line}\n` }] });
    return undefined;
  };
  db.exec("BEGIN");
  const storeId = tables.row("gate", GATE_ROW)?.storeId ?? "";
  const { head, records, finding } = await auditChain(readLines(eventsPath), { storeId, visit });
  const gained = head.seq - (backupHead?.seq ?? 0);
  if (finding !== undefined) {
    throw new Failure(
      "bad_request",
      `record ${finding.seq} in '${eventsPath}' ${finding.problem}; move that file away to restore without it`,
    );
  }
  // A file that ends before the backup or the replaced store does cannot say all that has happened.
  const hasGap = gained < 0 || records === 0 || head.seq < replacedSeq;
  const replayed = Math.max(0, gained);
  const left = apply((ledger) => ({
    paused: closeGap(ledger, { replayed, halted: hasGap, paused }),
    halted: ledger.gate.halted,
  }));
  db.exec("COMMIT");
  return { replayed, hasGap, ...left };
}

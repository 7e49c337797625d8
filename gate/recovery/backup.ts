import { DatabaseSync } from "node:sqlite";
import { Failure, messageOf, unlessMissing } from "../../host/failure.ts";
import { parentOf } from "../../host/paths.ts";
import { syncDir } from "../../host/private_files.ts";
import { readLines } from "../../host/read_lines.ts";
import { inTransaction, openDatabase } from "../../host/sqlite.ts";
import { auditChain, type ChainOptions } from "../evidence/audit_chain.ts";
import { type EvidenceRecord, type Head, seqOfLine, timeOf } from "../model/record.ts";
import { GATE_ROW } from "../model/rows.ts";
import { stateRecords } from "../store/baseline.ts";
import { Ledger } from "../store/ledger.ts";
import { isUnnoted, requireKnownVersion } from "../store/migrations.ts";
import { databaseFiles, requirePrivateState } from "../store/private_state.ts";
import type { GateSettings } from "../store/settings.ts";
import { copyDatabase, copyTag, withExclusiveAccess } from "../store/sqlite/exclusive.ts";
import { dropJournal, ERASE_REVIEWS, migrateTables, PRIVATE_ROWS, versionOf } from "../store/sqlite/schema.ts";
import { SqliteTables } from "../store/sqlite/sqlite_tables.ts";
import { emptyLog } from "../store/sqlite/write_ahead_log.ts";
import { WriteLock } from "../store/sqlite/write_lock.ts";
import { evidenceFrom } from "./later_evidence.ts";
import { finishRestore, replayRestriction } from "./replay_restriction.ts";
import { carryJournal, replayForget } from "./restore_journal.ts";
import { RestoredNotes } from "./restored_notes.ts";

const LOG_WAIT_MS = 200;

/** What a restore did. */
export interface Restored {
  /** How many later records were taken from the JSONL file. */
  replayed: number;
  /** Agents that were left paused because their settings changed after the backup. */
  paused: string[];
  /** Whether the JSONL file may lack some of the later records. If so, the gate is halted. */
  hasGap: boolean;
  /** Whether the gate was left halted, for that or by a halt of its own. */
  halted: boolean;
}

/**
 * Copies the store to a new file, consistently, while others go on using it. Arguments under review are left out,
 * and so is the journal unless it is asked for.
 * @throws {Failure} `bad_request` when the file exists or cannot be made, or the store is not SQLite.
 */
export function backup(settings: GateSettings, path: string, options: { journal?: boolean } = {}): void {
  requireSqlite(settings, "back it up with pg_dump or the server's own archiving");
  using db = openDatabase(settings.dbPath, { durable: true });
  try {
    const unwanted = `typeof(json) <> 'text' OR expires_at <= ${Math.floor(settings.clock() / 1000)}`;
    copyDatabase(db, path, options.journal ? { ...PRIVATE_ROWS, journal: unwanted } : PRIVATE_ROWS);
  } catch (error) {
    const why = error instanceof Deno.errors.AlreadyExists ? "it exists; choose a new name" : messageOf(error);
    throw new Failure("bad_request", `cannot back up to '${path}': ${why}`);
  } finally {
    // This read kept other processes from emptying the write-ahead log of erased text, so empty it now. Writers wait
    // meanwhile.
    db.exec(`PRAGMA busy_timeout = ${LOG_WAIT_MS}`);
    emptyLog(db);
  }
}

/**
 * Replaces the store with a backup, then replays the evidence that the JSONL file has gained since, with every
 * restriction in it. The replaced store is kept beside it, without its reviews and journal. A failure changes nothing.
 * @throws {Failure} when the store is in use, or the backup or the JSONL file is not intact.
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
    const version = copyBackup(from.path, draft);
    const known = { actor: from.actor, replacedSeq, version, mirrored: lock.readMirrored() };
    const restored = await rollForward(draft, settings, known);
    const retire = (db: DatabaseSync): void => {
      carryJournal(db, draft);
      db.exec(ERASE_REVIEWS);
      dropJournal(db);
    };
    const fate = onReplaced(dbPath, retire) ? "replaced" : "damaged";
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
 * Runs `work` on the store that is to be replaced. Returns undefined when that is missing or too damaged.
 * @throws {Failure} `store_unavailable` when it is in use.
 */
function onReplaced<T>(dbPath: string, work: (db: DatabaseSync) => T): { result: T } | undefined {
  if (unlessMissing(() => Deno.statSync(dbPath)) === undefined) return undefined;
  try {
    using db = new DatabaseSync(dbPath);
    return { result: withExclusiveAccess(db, `replace the store '${dbPath}'`, () => work(db)) };
  } catch (error) {
    // A store that is too damaged to open is what a restore is for.
    if (error instanceof Failure) throw error;
    if (/disk is full/.test(messageOf(error))) {
      throw new Failure("store_unavailable", "the disk is full; nothing was restored");
    }
    return undefined;
  }
}

/** The last record of a store in any of Heddle's formats. */
function lastSeqOf(db: DatabaseSync): number {
  return Number(db.prepare("SELECT max(seq) AS seq FROM evidence").get()?.seq);
}

/** Copies a backup, and brings the copy to the current format. Returns the format that it had. */
function copyBackup(path: string, draft: string): number {
  try {
    using db = new DatabaseSync(path, { readOnly: true });
    const version = versionOf(db);
    requireKnownVersion("sqlite", version);
    copyDatabase(db, draft);
    using copy = new DatabaseSync(draft);
    inTransaction(copy, () => migrateTables(copy, version));
    copy.exec(ERASE_REVIEWS);
    return version;
  } catch (error) {
    throw new Failure("bad_request", `cannot restore from '${path}': ${messageOf(error)}`);
  }
}

async function rollForward(
  draft: string,
  settings: GateSettings,
  { actor, replacedSeq, version, mirrored }: { actor: string; replacedSeq: number; version: number; mirrored?: Head },
): Promise<Restored> {
  const { eventsPath, clock } = settings;
  using db = new DatabaseSync(draft);
  const tables = new SqliteTables(db);
  const backupHead = tables.head();
  const backupSeq = backupHead?.seq ?? 0;
  const notes = new RestoredNotes(tables, { isUnnoted: backupSeq > 0 && isUnnoted("sqlite", version) });
  const paused = new Set<string>();
  // A record is replayed as its own actor, at its own time.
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
    const changes = ledger.changes();
    notes.onChanges(changes.rows);
    tables.write(replayed === undefined ? changes : { ...changes, evidence: [] });
    return result;
  };
  const visit: ChainOptions["visit"] = (record, line, event) => {
    const { seq, cid, payload } = record;
    notes.onNotes(event?.payload.rows);
    if (event !== undefined) apply((ledger) => replayRestriction(ledger, event, paused), record);
    if (event?.kind === "journal_forget") apply((ledger) => replayForget(ledger, tables, event.payload), record);
    tables.write({ rows: [], evidence: [{ seq, cid, agentId: payload.agent_id, lines: `${line}\n` }] });
    return undefined;
  };
  db.exec("PRAGMA secure_delete = ON; BEGIN");
  const storeId = tables.row("gate", GATE_ROW)?.storeId ?? "";
  const refusal = (seq: number, problem: string): Failure => {
    const rotated = problem.startsWith("is missing") ? "put its rotated files beside it (NAME.1, NAME.2.gz), or " : "";
    const advice = `${rotated}move that file away to restore without it`;
    return new Failure("bad_request", `record ${seq} in '${eventsPath}' ${problem}; ${advice}`);
  };
  // If the file ends before the backup does, only its first line shows which store it belongs to.
  const [first] = readLines(eventsPath).take(1);
  const owner = /"prev":"store:([^"]*)"/.exec(first ?? "")?.[1];
  if (owner !== undefined && owner !== storeId) throw refusal(1, "belongs to another store");
  let reachesBackup = false;
  async function* later(): AsyncGenerator<string> {
    for await (const line of evidenceFrom(backupSeq, settings)) {
      const isInBackup = !reachesBackup && seqOfLine(line) === backupSeq;
      reachesBackup = true;
      if (!isInBackup) yield line;
      else if (!line.startsWith(`{"cid":"${backupHead?.cid}"`)) {
        throw refusal(backupSeq, "is not the one in the backup");
      }
    }
  }
  const { head, finding } = await auditChain(later(), { storeId, from: backupHead, visit });
  if (finding !== undefined) throw refusal(finding.seq, finding.problem);
  tables.write({ rows: [], evidence: [...stateRecords(notes.finish(), head, Math.floor(clock() / 1000))] });
  // An empty file may just have been rotated, or may have been lost.
  const isLost = !unlessMissing(() => Deno.statSync(eventsPath))?.size && mirrored?.cid !== head.cid;
  // A file that ends before the backup or the replaced store does may lack some records.
  const hasGap = !reachesBackup || isLost || head.seq < replacedSeq;
  const replayed = head.seq - backupSeq;
  const left = apply((ledger) => ({
    paused: finishRestore(ledger, { backupSeq, replayed, halted: hasGap, paused }),
    halted: ledger.gate.halted,
  }));
  db.exec("COMMIT");
  return { replayed, hasGap, ...left };
}

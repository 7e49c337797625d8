// Deletes archived records from a SQLite store and its JSONL file, in steps short enough to run beside admissions.
import type { DatabaseSync } from "node:sqlite";
import { sleep } from "../../host/clock.ts";
import { unlessMissing } from "../../host/failure.ts";
import { createPrivate, writeAll } from "../../host/private_files.ts";
import { inTransaction, openDatabase } from "../../host/sqlite.ts";
import type { GateSettings } from "../store/settings.ts";
import { JsonlFile } from "../store/sqlite/jsonl_file.ts";
import { Mirror } from "../store/sqlite/mirror.ts";
import { SqliteTables } from "../store/sqlite/sqlite_tables.ts";
import { emptyLog } from "../store/sqlite/write_ahead_log.ts";
import { WriteLock } from "../store/sqlite/write_lock.ts";
import { isWorthShrinking, RECORDS_PER_STEP, type Trim } from "./trim.ts";

const COPY_BYTES = 1 << 20;
/** Lets a writer that waits for the lock take it. */
const YIELD_MS = 2;
/** How many pages one transaction moves from the end of the store, so that its file can be shortened. */
const PAGES_PER_MOVE = 512;

/** Trims the store, and returns whether it left much free space in the file for new records to use. */
export async function trimSqlite({ dbPath, eventsPath }: GateSettings, trim: Trim): Promise<boolean> {
  const { throughSeq } = trim;
  using undo = new DisposableStack();
  const lock = undo.adopt(new WriteLock(`${dbPath}.lock`), (lock) => lock.close());
  const mirror = undo.adopt(new Mirror(eventsPath, lock), (mirror) => mirror.close());
  const db = undo.use(openDatabase(dbPath, { durable: true }));
  const tables = new SqliteTables(db);
  // A JSONL file that is behind could not catch up afterwards.
  while (!await lock.withLock(() => mirror.follow(tables.head()?.seq ?? 0, (seq) => tables.blocksAfter(seq)))) {
    await sleep(YIELD_MS);
  }
  await trim.confirmCopies(tables.blockAfter(0)?.seq ?? Infinity);
  for (let first; (first = tables.blockAfter(0)?.seq ?? Infinity) <= throughSeq; await sleep(YIELD_MS)) {
    const last = Math.min(first + RECORDS_PER_STEP, throughSeq);
    await lock.withLock(() =>
      inTransaction(db, () => {
        const listed = "SELECT agent_id, seq FROM evidence WHERE seq <= ?";
        tables.run(`DELETE FROM evidence_by_agent WHERE (agent_id, seq) IN (${listed})`, last);
        tables.run("DELETE FROM evidence WHERE seq <= ?", last);
      })
    );
  }
  await trimJsonl(eventsPath, throughSeq, lock);
  return await shrink(db, lock, trim);
}

/** Returns free pages to the file system. Returns whether there are many that only `compact` would free. */
async function shrink(db: DatabaseSync, lock: WriteLock, { compact, maxRewriteBytes }: Trim): Promise<boolean> {
  const pragma = (name: string): number => Number(db.prepare(`PRAGMA ${name}`).get()?.[name]);
  const freeBytes = pragma("freelist_count") * pragma("page_size");
  const keptBytes = pragma("page_count") * pragma("page_size") - freeBytes;
  if (!isWorthShrinking({ freed: freeBytes, kept: keptBytes, compact })) return false;
  // Without secure_delete, the pages that SQLite rewrites would keep copies of journal entries, which nothing could erase.
  db.exec("PRAGMA secure_delete = ON");
  if (pragma("auto_vacuum") === 0) {
    // A store from before Heddle 1.0 has no map of its pages, and must be rewritten once before they can be moved.
    if (keptBytes > maxRewriteBytes && !compact) return true;
    await lock.withLock(() => db.exec("PRAGMA auto_vacuum = INCREMENTAL; VACUUM"));
  }
  // The pragma returns a row for each page, and stops if those are not read.
  const move = db.prepare(`PRAGMA incremental_vacuum(${PAGES_PER_MOVE})`);
  // Count what is left while writers still wait, since a busy one may free another page in every pause.
  const moveAndCount = (): number => {
    move.all();
    return pragma("freelist_count");
  };
  while (await lock.withLock(moveAndCount) > 0) await sleep(YIELD_MS);
  // A reader such as a backup must not keep writers waiting. A later checkpoint then shortens the file.
  db.exec("PRAGMA busy_timeout = 0");
  await lock.withLock(() => emptyLog(db));
  return false;
}

/**
 * Replaces the JSONL file with a copy of its records after `throughSeq`. Only the newest lines are copied under the
 * lock.
 */
async function trimJsonl(path: string, throughSeq: number, lock: WriteLock): Promise<void> {
  const draftPath = `${path}.trimmed.tmp`;
  unlessMissing(() => Deno.removeSync(draftPath));
  using old = new JsonlFile(path);
  const start = old.offsetAfter(throughSeq);
  const source = old.file;
  if (source === undefined || start === 0) return;
  using draft = createPrivate(draftPath);
  const buffer = new Uint8Array(COPY_BYTES);
  const copyRest = (): void => {
    for (let count; (count = source.readSync(buffer)) !== null;) writeAll(draft, buffer.subarray(0, count));
    draft.syncSync();
  };
  source.seekSync(start, Deno.SeekMode.Start);
  copyRest();
  copyRest();
  await lock.withLock(() => {
    using now = new JsonlFile(path);
    const isRotated = now.file?.statSync().ino !== source.statSync().ino || now.offsetAfter(throughSeq) !== start;
    if (isRotated) return Deno.removeSync(draftPath);
    copyRest();
    Deno.renameSync(draftPath, path);
  });
}

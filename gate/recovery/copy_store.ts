import { Failure, unlessMissing } from "../../host/failure.ts";
import { parentOf } from "../../host/paths.ts";
import { syncDir, writePrivate } from "../../host/private_files.ts";
import { openDatabase } from "../../host/sqlite.ts";
import { Gate } from "../admit/gate.ts";
import { auditGate } from "../evidence/audit_gate.ts";
import { KINDS } from "../model/rows.ts";
import { writeJournal } from "../store/postgres/journal_table.ts";
import { linkToStore } from "../store/postgres/open_postgres.ts";
import { parseStoreUrl } from "../store/postgres/parse_store_url.ts";
import type { PostgresSession } from "../store/postgres/session.ts";
import * as sql from "../store/postgres/statements.ts";
import type { GateSettings } from "../store/settings.ts";
import { withExclusiveAccess } from "../store/sqlite/exclusive.ts";
import { readJournal } from "../store/sqlite/journal_table.ts";
import { movedNotePath, movedTo, openSqlite } from "../store/sqlite/open_sqlite.ts";
import { dropJournal, ERASE_REVIEWS } from "../store/sqlite/schema.ts";
import { SqliteTables } from "../store/sqlite/sqlite_tables.ts";
import { WriteLock } from "../store/sqlite/write_lock.ts";
import { Store } from "../store/store.ts";

const PAGE_ITEMS = 2048;
const PAGE_CHARS = 2 << 20;

/** What a copy carried over, and where to. */
export interface Copied {
  name: string;
  rows: number;
  records: number;
}

/**
 * Moves a SQLite store into an unused PostgreSQL one, in one transaction. The file is kept, without its reviews and
 * journal, but is retired: a kill written to it would reach nobody, and its approvals could be used again. After a
 * failure, run this again.
 * @throws {Failure} when the file is missing, in use or fails its audit, or the other store has been used.
 */
export async function copyStore(settings: GateSettings, url: string): Promise<Copied> {
  const { dbPath } = settings;
  const { name } = parseStoreUrl(url);
  if (!unlessMissing(() => Deno.statSync(dbPath))?.size) {
    throw new Failure("not_found", `there is no store '${dbPath}' to copy; name it in HEDDLE_DB`);
  }
  const moved = movedTo(dbPath);
  if (moved !== undefined && moved !== name) {
    throw new Failure("bad_request", `'${dbPath}' has been moved to ${moved} already, and is out of date`);
  }
  await requireIntactEvidence({ ...settings, storeUrl: undefined });
  await using undo = new AsyncDisposableStack();
  const link = undo.adopt(await linkToStore(url), (link) => link.close());
  const lock = undo.adopt(new WriteLock(`${dbPath}.lock`), (lock) => lock.close());
  // Every process takes this lock before it opens the file, so it will see the `.moved` file once it gets the lock.
  return await lock.withLock(async () => {
    using db = openDatabase(dbPath, { durable: true });
    withExclusiveAccess(db, `copy the store '${dbPath}'`, () => {});
    const tables = new SqliteTables(db);
    const rows = await link.use(async (session) => {
      const rows = await transfer(tables, session, name);
      // The `.moved` file is written first, so that no crash leaves two stores in service.
      if (moved === undefined) writePrivate(movedNotePath(dbPath), `${name}\n`);
      syncDir(parentOf(dbPath));
      await session.run(sql.COMMIT);
      return rows;
    });
    db.exec(ERASE_REVIEWS);
    dropJournal(db);
    return { name, rows, records: tables.head()?.seq ?? 0 };
  });
}

async function requireIntactEvidence(settings: GateSettings): Promise<void> {
  await using gate = Gate.over(new Store(await openSqlite(settings, { inspect: true }), settings.idleSecs), settings);
  const { finding } = await auditGate(gate);
  if (finding === undefined) return;
  throw new Failure("bad_request", `nothing was copied, because record ${finding.seq} ${finding.problem}`);
}

/** Writes everything in a transaction that it leaves open, and counts the rows. */
async function transfer(tables: SqliteTables, session: PostgresSession, name: string): Promise<number> {
  const head = tables.head();
  const status = sql.readStatus({ version: undefined, seenSeq: head?.seq ?? 0 });
  // The driver cannot know a statement's columns.
  const [, , last, cidAtOurHead, , version] = (await session.run(sql.BEGIN, sql.LOCK, status))[0] as sql.StatusColumns;
  // An earlier attempt may have committed without receiving the confirmation.
  if (head !== undefined && cidAtOurHead === head.cid) return 0;
  if (last !== null) {
    throw new Failure("bad_request", `${name} has a history of its own; name a new schema with ?schema=NAME`);
  }
  let count = 0;
  function* storedRows(): Generator<sql.StoredRow> {
    for (const kind of KINDS) for (const row of tables.rows(kind)) yield sql.toStored({ kind, id: row.id, row });
  }
  for (const page of pages(storedRows(), ([, , , json]) => json?.length ?? 0)) {
    await session.run(sql.writeRows(page));
    count += page.length;
  }
  for (const page of pages(tables.blocksAfter(0), ({ lines }) => lines.length)) {
    await session.run(sql.writeEvidence(page));
  }
  for (const page of pages(readJournal(tables, {}), ({ json }) => json.length)) await session.run(writeJournal(page));
  await session.run(sql.noteChanges(version + 1, null));
  return count;
}

function* pages<T>(items: Iterable<T>, charsOf: (item: T) => number): Generator<T[]> {
  const page: T[] = [];
  let chars = 0;
  for (const item of items) {
    chars += charsOf(item);
    if (page.push(item) < PAGE_ITEMS && chars < PAGE_CHARS) continue;
    yield page.splice(0);
    chars = 0;
  }
  if (page.length > 0) yield page;
}

// The journal in SQLite. `secure_delete` is not enough to erase a row: when deletes make SQLite rebalance its pages,
// copies of the rows that it moves stay behind in their free space. So no live row ever moves. Rows are appended,
// erased by overwriting them in place, and deleted only from the front of the table, far from any live row.
import type { JournalRow } from "../../model/journal.ts";
import { type Erasure, type JournalFilter, MAX_ERASED } from "../backend.ts";
import type { SqliteTables } from "./sqlite_tables.ts";

const PAGE_ROWS = 128;
/** More rows than fit in the pages that one delete can rebalance. */
const MARGIN_ROWS = 1024;
/** An erased row contains a blob of zeros. */
const IS_LIVE = "typeof(json) = 'text'";

/** The live entries in a range, in order. */
export function* readJournal(tables: SqliteTables, filter: JournalFilter): Generator<JournalRow> {
  const { throughSeq = Number.MAX_SAFE_INTEGER, containing = "", seqs } = filter;
  const sql = `SELECT * FROM journal WHERE seq > ? AND seq <= ? AND ${IS_LIVE} AND json LIKE ?
    ${seqs === undefined ? "" : "AND seq IN (SELECT value FROM json_each(?))"}    ORDER BY seq LIMIT ${PAGE_ROWS}`;
  const values = [throughSeq, `%${containing}%`, ...seqs === undefined ? [] : [JSON.stringify(seqs)]];
  for (
    let after = filter.afterSeq ?? 0, page;
    (page = tables.select(sql, after, ...values)).length > 0;
  ) {
    for (const [seq, agentId, expiresAt, json] of page) {
      yield { seq: after = Number(seq), agentId: String(agentId), expiresAt: Number(expiresAt), json: String(json) };
    }
  }
}

/** The seqs of up to {@link MAX_ERASED} entries that an erasure covers. */
export function findErasable(tables: SqliteTables, erasure: Erasure): number[] {
  if ("seqs" in erasure) return [...erasure.seqs];
  const sql = `SELECT seq FROM journal WHERE expires_at <= ? AND ${IS_LIVE} LIMIT ${MAX_ERASED}`;
  return tables.select(sql, erasure.expiredBy).map(([seq]) => Number(seq));
}

/** Overwrites entries, and frees the space at the front of the table. The caller has begun a transaction. */
export function eraseEntries(tables: SqliteTables, seqs: readonly number[]): void {
  const erase = `UPDATE journal SET json = zeroblob(octet_length(json))
    WHERE seq IN (SELECT value FROM json_each(?)) AND ${IS_LIVE}`;
  tables.run(erase, JSON.stringify(seqs));
  const front = tables.select(`SELECT seq, ${IS_LIVE} FROM journal ORDER BY seq LIMIT ${2 * MAX_ERASED + MARGIN_ROWS}`);
  const firstLive = front.findIndex(([, isLive]) => isLive);
  const [last] = front[(firstLive === -1 ? front.length : firstLive) - MARGIN_ROWS - 1] ?? [];
  if (last !== undefined) tables.run("DELETE FROM journal WHERE seq <= ?", Number(last));
}

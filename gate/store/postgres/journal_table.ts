// The journal in PostgreSQL. A deleted row stays in the server's own files until it is vacuumed and its WAL recycled.
import type { JournalRow } from "../../model/journal.ts";
import { type Erasure, type JournalFilter, MAX_ERASED } from "../backend.ts";
import type { PostgresLink } from "./link.ts";
import { pageOf, select } from "./reports.ts";
import type { Statement } from "./session.ts";

const WRITE = `
  INSERT INTO journal SELECT * FROM unnest($1::bigint[], $2::text[], $3::bigint[], string_to_array($4::text, E'\\x1e'))`;
const IN_RANGE = "SELECT * FROM journal WHERE seq > $1::bigint AND seq <= $2::bigint AND json ILIKE $3::text ESCAPE ''";
const READ = pageOf(IN_RANGE, { key: "seq", text: "json" });
const READ_AMONG = pageOf(`${IN_RANGE} AND seq = ANY ($4::bigint[])`, { key: "seq", text: "json" });
const EXPIRED = `SELECT seq FROM journal WHERE expires_at <= $1::bigint LIMIT ${MAX_ERASED}`;

/** Returns the statement that appends entries. They are joined by U+001E, which JSON always escapes. */
export function writeJournal(rows: readonly JournalRow[]): Statement {
  const numbers = (field: "seq" | "expiresAt"): number[] => rows.map((row) => row[field]);
  const texts = rows.map(({ json }) => json).join("\x1e");
  return [WRITE, numbers("seq"), rows.map(({ agentId }) => agentId), numbers("expiresAt"), texts];
}

/** The entries in a range, in order. */
export async function* readJournal(link: PostgresLink, filter: JournalFilter): AsyncGenerator<JournalRow> {
  const { throughSeq = Number.MAX_SAFE_INTEGER, containing = "", seqs } = filter;
  const values = [throughSeq, `%${containing}%`, ...seqs === undefined ? [] : [[...seqs]]];
  for (
    let after = filter.afterSeq ?? 0, page;
    (page = await select(link, [seqs === undefined ? READ : READ_AMONG, after, ...values])).length > 0;
  ) {
    for (const [seq, agentId, expiresAt, json] of page) {
      yield { seq: after = Number(seq), agentId: String(agentId), expiresAt: Number(expiresAt), json: String(json) };
    }
  }
}

/** Deletes up to {@link MAX_ERASED} entries, and counts them. No decision reads them, so this needs no lock. */
export async function eraseJournal(link: PostgresLink, erasure: Erasure): Promise<number> {
  const seqs = "seqs" in erasure
    ? [...erasure.seqs]
    : (await select(link, [EXPIRED, erasure.expiredBy])).map(([seq]) => Number(seq));
  if (seqs.length > 0) await select(link, ["DELETE FROM journal WHERE seq = ANY ($1::bigint[])", seqs]);
  return seqs.length;
}

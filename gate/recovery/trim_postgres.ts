import { linkToStore } from "../store/postgres/open_postgres.ts";
import type { ResultRows, Statement } from "../store/postgres/session.ts";
import { BEGIN, COMMIT } from "../store/postgres/statements.ts";
import { isWorthRewriting, RECORDS_PER_DELETE, type Trim } from "./trim.ts";

/** About what a record takes, with its indexes. Measuring the table would mean reading it. */
const RECORD_BYTES = 640;

/**
 * Deletes archived records from a PostgreSQL store. No writer touches them, so it does not take the gate's lock.
 * Returns whether it left much free space in the table for new records to use.
 */
export async function trimPostgres(url: string, trim: Trim): Promise<boolean> {
  const { throughSeq, compact } = trim;
  await using undo = new AsyncDisposableStack();
  const link = undo.adopt(await linkToStore(url, { existing: true }), (link) => link.close());
  const run = (...statements: Statement[]): Promise<ResultRows> => link.use((session) => session.run(...statements));
  const [first = 0, head = 0] = (await run(["SELECT min(seq), max(seq) FROM evidence"]))[0]?.map(Number) ?? [];
  await trim.confirmCopies(first);
  for (let seq = first; seq <= throughSeq; seq += RECORDS_PER_DELETE) {
    const last = Math.min(seq + RECORDS_PER_DELETE - 1, throughSeq);
    await run(BEGIN, ["DELETE FROM evidence WHERE seq BETWEEN $1::bigint AND $2::bigint", seq, last], COMMIT);
  }
  const keptRecords = head - throughSeq;
  const keptBytes = keptRecords * RECORD_BYTES;
  const freeBytes = Math.max(0, throughSeq - first + 1) * RECORD_BYTES;
  if (!isWorthRewriting({ freeBytes, keptBytes, compact })) return freeBytes > keptBytes;
  // Waiting for a reader such as pg_dump would hold up every writer behind it.
  const vacuum = `VACUUM (FULL, SKIP_LOCKED ${!compact}) "${link.address.schema}".evidence`;
  await link.use((session) => session.runAlone(vacuum, keptRecords));
  return false;
}

import { linkToStore } from "../store/postgres/open_postgres.ts";
import type { ResultRows, Statement } from "../store/postgres/session.ts";
import { BEGIN, COMMIT } from "../store/postgres/statements.ts";
import { isWorthShrinking, RECORDS_PER_STEP, type Trim } from "./trim.ts";

/** About what a record takes, with its indexes. Measuring the table would mean reading it. */
const RECORD_BYTES = 640;

/** Writes some records again, which puts them in the first free space. */
const MOVE = `WITH taken AS (DELETE FROM evidence WHERE seq BETWEEN $1::bigint AND $2::bigint RETURNING *)
  INSERT INTO evidence SELECT * FROM taken`;
const DELETE = "DELETE FROM evidence WHERE seq BETWEEN $1::bigint AND $2::bigint";

/** Deletes archived records from a PostgreSQL store. No writer changes a record, so it does not take the gate's lock. */
export async function trimPostgres(url: string, trim: Trim): Promise<void> {
  const { throughSeq, compact } = trim;
  await using undo = new AsyncDisposableStack();
  const link = undo.adopt(await linkToStore(url, { existing: true }), (link) => link.close());
  const run = (...statements: Statement[]): Promise<ResultRows> => link.use((session) => session.run(...statements));
  const [first = 0, head = 0] = (await run(["SELECT min(seq), max(seq) FROM evidence"]))[0]?.map(Number) ?? [];
  await trim.confirmCopies(first);
  const inSteps = async (sql: string, from: number, to: number): Promise<void> => {
    for (let seq = from; seq <= to; seq += RECORDS_PER_STEP) {
      await run(BEGIN, [sql, seq, Math.min(seq + RECORDS_PER_STEP - 1, to)], COMMIT);
    }
  };
  await inSteps(DELETE, first, throughSeq);

  const [kept, freed] = [head - throughSeq, Math.max(0, throughSeq - first + 1)];
  if (!isWorthShrinking({ kept, freed, compact })) return;
  // Waiting for a reader such as pg_dump would hold up every writer behind it.
  const vacuum = (isFull: boolean): Promise<void> => {
    const sql = `VACUUM (FULL ${isFull}, SKIP_LOCKED ${!compact}) "${link.address.schema}".evidence`;
    return link.use((session) => session.runAlone(sql, kept + freed));
  };
  if (compact || kept * RECORD_BYTES <= trim.maxRewriteBytes) return await vacuum(true);
  // A plain vacuum keeps nobody waiting, but frees only the table's end, where the newest records are. So as many of
  // those as will fit are moved into the space of the deleted ones, and then those that have come meanwhile.
  await vacuum(false);
  await inSteps(MOVE, head - Math.min(kept, Math.floor(freed * 0.9)) + 1, head);
  await inSteps(MOVE, head + 1, Number((await run(["SELECT max(seq) FROM evidence"]))[0]?.[0]));
  await vacuum(false);
}

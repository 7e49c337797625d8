import { sleep } from "../../host/clock.ts";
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
const NEXT_TRANSACTION = "SELECT (txid_snapshot_xmax(txid_current_snapshot()) % 4294967296)::text";
const OLDER_TRANSACTION = `SELECT 1 FROM pg_stat_activity
  WHERE pid <> pg_backend_pid() AND greatest(age(backend_xid), age(backend_xmin)) > age($1::text::xid) LIMIT 1`;
/** After this, a long reader such as pg_dump is no longer waited for. The space is then reused but not returned. */
const MAX_WAIT_MS = 60_000;
const POLL_MS = 50;

type Run = (...statements: Statement[]) => Promise<ResultRows>;

/** Deletes archived records from a PostgreSQL store. No writer changes a record, so it does not take the gate's lock. */
export async function trimPostgres(url: string, trim: Trim): Promise<void> {
  const { throughSeq, compact } = trim;
  await using undo = new AsyncDisposableStack();
  const link = undo.adopt(await linkToStore(url, { existing: true }), (link) => link.close());
  const run: Run = (...statements) => link.use((session) => session.run(...statements));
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
  await outlastTransactions(run);
  await vacuum(false);
  await inSteps(MOVE, head - Math.min(kept, Math.floor(freed * 0.9)) + 1, head);
  await inSteps(MOVE, head + 1, Number((await run(["SELECT max(seq) FROM evidence"]))[0]?.[0]));
  await outlastTransactions(run);
  await vacuum(false);
}

/** Waits for the transactions that are open now to end. A vacuum keeps the deleted rows that they could still see. */
async function outlastTransactions(run: Run): Promise<void> {
  const next = String((await run([NEXT_TRANSACTION]))[0]?.[0]);
  const deadlineMs = performance.now() + MAX_WAIT_MS;
  while ((await run([OLDER_TRANSACTION, next])).length > 0 && performance.now() < deadlineMs) await sleep(POLL_MS);
}

// The orders in which an audit reads a log.
import type { Entry } from "../../model/record.ts";
import type { FileLog } from "./file_log.ts";

const PAGE_ROWS = 1000;

/** The runs in the order in which they began, which reads the log from front to back. */
export function* runIds({ index }: FileLog): Generator<string> {
  const sql = `SELECT seq, run FROM lines AS line WHERE seq > ? AND run IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM lines WHERE run = line.run AND seq < line.seq) ORDER BY seq LIMIT ${PAGE_ROWS}`;
  type Row = { seq: number; run: string };
  for (let page = index.all<Row>(sql, -1); page.length > 0; page = index.all<Row>(sql, page.at(-1)?.seq ?? Infinity)) {
    yield* page.map(({ run }) => run);
  }
}

/** The records that belong to no run. */
export function* looseRecords(log: FileLog): Generator<Entry> {
  for (const { seq } of log.index.all<{ seq: number }>("SELECT seq FROM lines WHERE run IS NULL")) {
    const entry = log.entryAt(seq);
    if (entry !== undefined) yield entry;
  }
}

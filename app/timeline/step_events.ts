import type { Order } from "../../gate/evidence/windows.ts";
import type { Log } from "../../shuttle/log/log.ts";
import { type Entry, isRunRecord } from "../../shuttle/model/record.ts";
import { parseTimeMs } from "../../shuttle/model/times.ts";
import { describeStep } from "./describe_event.ts";
import type { Found } from "./event.ts";
import type { Selection } from "./selection.ts";

const PAGE_RECORDS = 256;
/** A step can state its own time, so the log is only roughly in order. This many older records in a row end a period. */
const OLDER_RECORDS = 4096;

/** The selected steps among the log's records from `from` up to `to`, in the log's order or against it. */
export async function* stepEvents(
  log: Log,
  selection: Selection,
  { from, to, order }: { from: number; to: number; order: Order },
): AsyncGenerator<Found> {
  const { run, kinds, tool, since } = selection.query;
  if (kinds?.includes("step") === false || tool !== undefined) return;
  if (run === undefined && since !== undefined && order === "oldest") from = startOfPeriod(log, since, { from, to });
  const ofRun = run === undefined ? undefined : [...log.entriesOf(run)].filter(({ seq }) => seq >= from && seq < to);
  const entries = ofRun === undefined
    ? order === "oldest" ? log.entries(from).take(Math.max(0, to - from)) : backwards(log, since, { from, to })
    : order === "oldest"
    ? ofRun
    : ofRun.reverse();
  for (const { seq, record } of entries) {
    const event = isRunRecord(record) && await selection.hasStep(record) ? describeStep(record) : undefined;
    yield { event: event && selection.hasEvent(event) ? event : undefined, place: order === "oldest" ? seq + 1 : seq };
  }
}

function startOfPeriod(log: Log, since: number, range: { from: number; to: number }): number {
  let start = range.to;
  for (const entry of backwards(log, since, range)) if (!isOlder(entry, since)) start = entry.seq;
  return start;
}

function* backwards(log: Log, since: number | undefined, { from, to }: { from: number; to: number }): Generator<Entry> {
  for (let older = 0; to > from && older < OLDER_RECORDS; to -= PAGE_RECORDS) {
    const start = Math.max(from, to - PAGE_RECORDS);
    for (const entry of log.entries(start).take(to - start).toArray().reverse()) {
      older = since !== undefined && isOlder(entry, since) ? older + 1 : 0;
      yield entry;
    }
  }
}

function isOlder({ record }: Entry, since: number): boolean {
  return (parseTimeMs(String(record.at)) ?? 0) < since * 1000;
}

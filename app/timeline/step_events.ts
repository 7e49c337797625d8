import type { Order } from "../../gate/evidence/windows.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";
import { type Entry, isRunRecord } from "../../shuttle/model/record.ts";
import { parseTimeMs } from "../../shuttle/model/times.ts";
import { describeStep } from "./describe_event.ts";
import type { Found } from "./event.ts";
import type { Selection } from "./selection.ts";

const PAGE_RECORDS = 256;
/**
 * A step can state its own time, so the log is only roughly in time order. A backward scan stops after this many
 * records in a row from before `since`.
 */
const OLDER_RECORDS = 4096;

/** Yields the selected steps among the log's records from `from` up to `to`, oldest or newest first. */
export async function* stepEvents(
  log: RunLog,
  selection: Selection,
  { from, to, order }: { from: number; to: number; order: Order },
): AsyncGenerator<Found> {
  const { run, kinds, tool, since } = selection.query;
  if (kinds?.includes("step") === false || tool !== undefined) return;
  if (run === undefined && since !== undefined && order === "oldest") {
    from = await startOfPeriod(log, since, { from, to });
  }
  const ofRun = run === undefined
    ? undefined
    : [...await log.entriesOf(run)].filter(({ seq }) => seq >= from && seq < to);
  const entries = ofRun === undefined
    ? order === "oldest" ? log.entries(from, to) : backwards(log, since, { from, to })
    : order === "oldest"
    ? ofRun
    : ofRun.reverse();
  for await (const { seq, record } of entries) {
    const event = isRunRecord(record) && await selection.hasStep(record) ? describeStep(record) : undefined;
    yield { event: event && selection.hasEvent(event) ? event : undefined, place: order === "oldest" ? seq + 1 : seq };
  }
}

async function startOfPeriod(log: RunLog, since: number, range: { from: number; to: number }): Promise<number> {
  let start = range.to;
  for await (const entry of backwards(log, since, range)) if (!isOlder(entry, since)) start = entry.seq;
  return start;
}

async function* backwards(
  log: RunLog,
  since: number | undefined,
  { from, to }: { from: number; to: number },
): AsyncGenerator<Entry> {
  for (let older = 0; to > from && older < OLDER_RECORDS; to -= PAGE_RECORDS) {
    const start = Math.max(from, to - PAGE_RECORDS);
    for (const entry of (await Array.fromAsync(log.entries(start, to))).reverse()) {
      older = since !== undefined && isOlder(entry, since) ? older + 1 : 0;
      yield entry;
    }
  }
}

function isOlder({ record }: Entry, since: number): boolean {
  return (parseTimeMs(String(record.at)) ?? 0) < since * 1000;
}

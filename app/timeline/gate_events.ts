import { entryOf, type JournalSource } from "../../gate/evidence/journaled_calls.ts";
import { eventOfLine, linesInWindow, type Order, type SeqRange, windowsOf } from "../../gate/evidence/windows.ts";
import type { GateEvent } from "../../gate/model/events.ts";
import type { JournalEntry } from "../../gate/model/journal.ts";
import { hasInexactNumber, parseExact } from "../../seal/json.ts";
import { describeRecord } from "./describe_event.ts";
import type { Found } from "./event.ts";
import type { Selection } from "./selection.ts";

/** How many lines are parsed, and their journal entries kept in memory, at a time. */
const BATCH_LINES = 256;
/** The most search strings that name single decisions. With more, it is faster to read every decision. */
const MAX_NAMED = 4;
/**
 * For a range this short, as when following new records, reading all of it is cheaper than looking up an agent's
 * records.
 */
const MIN_INDEXED_RECORDS = 4096;

/**
 * Yields the selected events in a range of evidence. It also yields its position after each batch, so that a reader can
 * stop there.
 */
export async function* gateEvents(
  reports: JournalSource,
  selection: Selection,
  { range, order, now }: { range: SeqRange; order: Order; now: number },
): AsyncGenerator<Found> {
  const isIndexed = range.throughSeq - range.afterSeq > MIN_INDEXED_RECORDS;
  const agentIds = isIndexed ? await selection.agentIds() : undefined;
  const placeAfter = (seq: number): number => order === "oldest" ? seq : seq - 1;
  for (const window of windowsOf(range, order)) {
    const containing = selection.containing ?? await grepHints(reports, selection.grepWord, window);
    const lines = containing?.length === 0 ? [] : await linesInWindow(reports, { ...window, agentIds, containing });
    if (order === "newest") lines.reverse();
    for (let at = 0; at < lines.length; at += BATCH_LINES) {
      const batch = lines.slice(at, at + BATCH_LINES).filter((line) =>
        !line.includes('"kind":"tool_attempt","payload"')
      )
        .flatMap((line) => eventOfLine(line) ?? []);
      const records: GateEvent[] = [];
      for (const record of batch) if (await selection.hasRecord(record)) records.push(record);
      const entries = await entriesOf(reports, records, now);
      for (const record of records) {
        const event = describeRecord(record, entries.get(record.seq));
        if (event !== undefined && selection.hasEvent(event)) yield { event, place: placeAfter(record.seq) };
      }
      for (const { seq } of batch.slice(-1)) yield { place: placeAfter(seq) };
    }
    yield { place: order === "oldest" ? window.throughSeq : window.afterSeq };
  }
}

/**
 * Returns search strings that match the records containing a word, and the decisions whose journal entries contain it.
 */
async function grepHints(
  reports: JournalSource,
  word: string | undefined,
  window: SeqRange,
): Promise<string[] | undefined> {
  if (word === undefined) return undefined;
  const hints = [word];
  for await (const { seq } of reports.journal({ ...window, containing: word })) {
    if (hints.push(`"seq":${seq},`) > MAX_NAMED) return [word, '"kind":"decision"'];
  }
  return hints;
}

/**
 * Returns the journal entries of some records. An expired entry counts as erased, even if it has not been deleted yet.
 */
async function entriesOf(
  reports: JournalSource,
  records: readonly GateEvent[],
  now: number,
): Promise<Map<number, JournalEntry | "altered">> {
  const decisions = new Map(
    records.flatMap((record) => record.kind === "decision" && record.payload.journal ? [[record.seq, record]] : []),
  );
  const entries = new Map<number, JournalEntry | "altered">();
  for await (const row of decisions.size === 0 ? [] : reports.journal({ seqs: [...decisions.keys()] })) {
    const decision = decisions.get(row.seq);
    if (decision === undefined || row.expiresAt <= now) continue;
    const entry = entryOf(decision, row);
    // Parse the entry again if needed, to keep each number exactly as it was written.
    entries.set(row.seq, hasInexactNumber(entry?.args) ? parseExact(row.json) as JournalEntry : entry ?? "altered");
  }
  return entries;
}

// Reading evidence in either direction, one short range of records at a time.
import { eventOf, type GateEvent } from "../model/events.ts";
import { firstSeqOf, linesIn, seqOfLine } from "../model/record.ts";
import type { EvidenceFilter, Reports } from "../store/backend.ts";

/** The first range is short, so that the first screen comes at once. Later ones grow to about 15 MB of evidence. */
const FIRST_RECORDS = 512;
const MAX_RECORDS = 32_768;

/** The records after one, up to and including another. */
export interface SeqRange {
  readonly afterSeq: number;
  readonly throughSeq: number;
}

/** Which end to start from. */
export type Order = "oldest" | "newest";

/** Cuts a range into windows. */
export function* windowsOf({ afterSeq, throughSeq }: SeqRange, order: Order): Generator<SeqRange> {
  for (let size = FIRST_RECORDS; afterSeq < throughSeq; size = Math.min(size * 4, MAX_RECORDS)) {
    if (order === "oldest") yield { afterSeq, throughSeq: afterSeq = Math.min(afterSeq + size, throughSeq) };
    else yield { throughSeq, afterSeq: throughSeq = Math.max(throughSeq - size, afterSeq) };
  }
}

/** Returns the lines of one window that contain one of the filter's texts, ignoring case, oldest first. */
export async function linesInWindow(
  reports: Pick<Reports, "evidence">,
  filter: SeqRange & Pick<EvidenceFilter, "agentIds" | "containing">,
): Promise<string[]> {
  const wanted = filter.containing && new RegExp(filter.containing.map(RegExp.escape).join("|"), "i");
  const lines: string[] = [];
  for await (const block of reports.evidence(filter)) {
    for (const line of linesIn(block)) {
      const seq = seqOfLine(line) ?? block.seq;
      if (seq > filter.afterSeq && seq <= filter.throughSeq && wanted?.test(line) !== false) lines.push(line);
    }
  }
  return lines;
}

/** The event on a line. A damaged line has none, which an audit reports. */
export function eventOfLine(line: string): GateEvent | undefined {
  try {
    return eventOf(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** Returns the seq of the last record from before a time. It assumes that records are in order of time. */
export async function lastSeqBefore(reports: Pick<Reports, "evidence">, ts: number, headSeq: number): Promise<number> {
  for await (const block of reports.evidence({ sinceTs: ts })) return Math.min(firstSeqOf(block) - 1, headSeq);
  return headSeq;
}

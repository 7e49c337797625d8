import { digest } from "../../seal/sha256.ts";
import { eventOf, type GateEvent } from "../model/events.ts";
import type { JournalEntry, JournalRow } from "../model/journal.ts";
import { linesOf } from "../model/record.ts";
import type { Reports } from "../store/backend.ts";

/** Where decisions and their entries are read from: a store, or a bundle. */
export type JournalSource = Pick<Reports, "evidence" | "journal">;

/** A decision, with what its call said. */
export interface JournaledCall {
  event: GateEvent<"decision">;
  /** Absent when the agent keeps no journal, and once the entry has been erased. */
  entry?: JournalEntry;
}

/** Reads a stored entry, if it is the one that a decision vouches for. */
export function entryOf({ payload }: GateEvent<"decision">, row: JournalRow): JournalEntry | undefined {
  return payload.journal === digest(row.json) && payload.agent_id === row.agentId ? JSON.parse(row.json) : undefined;
}

/**
 * Every decision after a record, in order, each with its journal entry. An entry that no decision vouches for is left
 * out, and `onAltered` is told its seq.
 */
export async function* journaledCalls(
  source: JournalSource,
  { afterSeq = 0, onAltered }: { afterSeq?: number; onAltered?(seq: number): void } = {},
): AsyncGenerator<JournaledCall> {
  const rows = source.journal({ afterSeq })[Symbol.asyncIterator]();
  let next = await rows.next();
  for await (const line of linesOf(source.evidence({ afterSeq }))) {
    const event = line.includes('"kind":"decision"') ? eventOf(JSON.parse(line)) : undefined;
    if (event?.kind !== "decision" || event.seq <= afterSeq) continue;
    let entry: JournalEntry | undefined;
    for (; !next.done && next.value.seq <= event.seq; next = await rows.next()) {
      entry = next.value.seq === event.seq ? entryOf(event, next.value) : undefined;
      if (entry === undefined) onAltered?.(next.value.seq);
    }
    yield { event, entry };
  }
}

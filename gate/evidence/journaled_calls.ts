import { digest } from "../../seal/sha256.ts";
import type { GateEvent } from "../model/events.ts";
import type { JournalEntry, JournalRow } from "../model/journal.ts";
import { linesOf } from "../model/record.ts";
import type { Reports } from "../store/backend.ts";
import type { StoreReader } from "../store/store.ts";
import { eventOfLine } from "./windows.ts";

/** Where decisions and their entries are read from: a store, or a bundle. */
export type JournalSource = Pick<Reports, "evidence" | "journal">;

/** The part of a store that a report on its history needs. A bundle can provide it too. */
export type HistoryReader = Pick<StoreReader, "read"> & { readonly reports: JournalSource };

/** A decision, with its call's journal entry. */
export interface JournaledCall {
  event: GateEvent<"decision">;
  /** Absent when the agent keeps no journal, and once the entry has been erased. */
  entry?: JournalEntry;
}

/** Parses a stored entry, if its digest and agent match those in the decision. */
export function entryOf({ payload }: GateEvent<"decision">, row: JournalRow): JournalEntry | undefined {
  return payload.journal === digest(row.json) && payload.agent_id === row.agentId ? JSON.parse(row.json) : undefined;
}

/**
 * Finds the journal entries of decisions, which must be passed in order. `onAltered` is called with the seq of each
 * entry that matches no decision.
 */
export class JournalCursor {
  readonly #rows: AsyncIterator<JournalRow> | Iterator<JournalRow>;
  readonly #onAltered: ((seq: number) => void) | undefined;
  #next: IteratorResult<JournalRow> | undefined;

  constructor(rows: AsyncIterator<JournalRow> | Iterator<JournalRow>, onAltered?: (seq: number) => void) {
    this.#rows = rows;
    this.#onAltered = onAltered;
  }

  /** Returns the entry of a decision, if it exists and is intact. */
  async entryOf(event: GateEvent<"decision">): Promise<JournalEntry | undefined> {
    const row = await this.passThrough(event.seq - 1);
    const entry = row?.seq === event.seq ? entryOf(event, row) : undefined;
    if (entry !== undefined) this.#next = undefined;
    return entry;
  }

  /** Skips the unmatched entries up to record `seq`, reporting each as altered, and returns the next entry. */
  async passThrough(seq: number): Promise<JournalRow | undefined> {
    for (;; this.#next = undefined) {
      this.#next ??= await this.#rows.next();
      if (this.#next.done) return undefined;
      if (this.#next.value.seq > seq) return this.#next.value;
      this.#onAltered?.(this.#next.value.seq);
    }
  }
}

/** Every decision in a range of records, in order, each with its journal entry. See {@link JournalCursor}. */
export async function* journaledCalls(
  source: JournalSource,
  options: { afterSeq?: number; throughSeq?: number; onAltered?(seq: number): void } = {},
): AsyncGenerator<JournaledCall> {
  const { afterSeq = 0, throughSeq, onAltered } = options;
  const cursor = new JournalCursor(source.journal({ afterSeq })[Symbol.asyncIterator](), onAltered);
  for await (const line of linesOf(source.evidence({ afterSeq, onBadSegment: onAltered && (() => {}) }))) {
    const event = line.includes('"kind":"decision"') ? eventOfLine(line) : undefined;
    if (event?.kind !== "decision" || event.seq <= afterSeq) continue;
    if (event.seq > (throughSeq ?? Infinity)) break;
    yield { event, entry: await cursor.entryOf(event) };
  }
  await cursor.passThrough(throughSeq ?? 0);
}

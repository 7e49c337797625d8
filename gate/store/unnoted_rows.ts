import { DAMAGED, isKnownUnchanged, NOTES_PER_RECORD, rowDigest, rowKey, type RowNote } from "../model/authority.ts";
import type { Kind, Row } from "../model/rows.ts";

/** A row as it was before a change. */
export type Prior = Row | undefined | typeof DAMAGED;

interface Change {
  readonly kind: Kind;
  readonly id: string;
  readonly before: Prior;
}

/** Tracks the changes to authority that one request has made, until an evidence record notes them. */
export class UnnotedRows {
  readonly #waiting = new Map<string, Change>();
  /** Each row that the request has changed, with its value before the request. */
  readonly #found = new Map<string, Change>();
  readonly #current: (kind: Kind, id: string) => Prior;

  constructor(current: (kind: Kind, id: string) => Prior) {
    this.#current = current;
  }

  /** Registers a change that is about to be made. */
  add(change: Change, after: Row | undefined): void {
    if (isSame(change, after)) return;
    const key = rowKey(change.kind, change.id);
    this.#waiting.getOrInsert(key, change);
    this.#found.getOrInsert(key, change);
  }

  /** Removes and returns the waiting notes, up to as many as fit in one record. Returns undefined if there are none. */
  take(): RowNote[] | undefined {
    if (this.#waiting.size === 0) return undefined;
    const notes: RowNote[] = [];
    for (const [key, change] of this.#waiting) {
      this.#waiting.delete(key);
      const { kind, id, before } = change;
      const row = this.#current(kind, id);
      if (row === DAMAGED || isSame(change, row)) continue;
      const note: RowNote = [key, before === DAMAGED ? DAMAGED : rowDigest(kind, before), rowDigest(kind, row)];
      if (note[1] !== note[2] && notes.push(note) === NOTES_PER_RECORD) break;
    }
    return notes.length === 0 ? undefined : notes;
  }

  /** Ends a request. If its records were dropped, any change that was kept regardless must be noted again. */
  endRequest({ isKept }: { isKept: boolean }): void {
    if (this.#found.size === 0) return;
    if (!isKept) { for (const [key, change] of this.#found) this.#waiting.set(key, change); }
    this.#found.clear();
  }
}

function isSame({ kind, before }: Change, after: Row | undefined): boolean {
  return before !== DAMAGED && isKnownUnchanged(kind, before, after);
}

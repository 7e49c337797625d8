import { DAMAGED, isPlainlySame, NOTES_PER_RECORD, rowDigest, rowKey, type RowNote } from "../model/authority.ts";
import type { Kind, Row } from "../model/rows.ts";

/** A row as it was before a change. */
export type Prior = Row | undefined | typeof DAMAGED;

interface Change {
  readonly kind: Kind;
  readonly id: string;
  readonly before: Prior;
}

/** The changes to authority that one request has made, and that no record tells of yet. */
export class UnnotedRows {
  readonly #waiting = new Map<string, Change>();
  /** Each row that the request has changed, as it first found it. */
  readonly #found = new Map<string, Change>();
  readonly #current: (kind: Kind, id: string) => Prior;

  constructor(current: (kind: Kind, id: string) => Prior) {
    this.#current = current;
  }

  /** Takes in a change that is about to be made. */
  add(change: Change, after: Row | undefined): void {
    if (isSame(change, after)) return;
    const key = rowKey(change.kind, change.id);
    this.#waiting.getOrInsert(key, change);
    this.#found.getOrInsert(key, change);
  }

  /** As many notes as one record holds, if there are any. */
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

  /** Ends a request. If its records were dropped, any change that still stands waits to be noted again. */
  endRequest({ isKept }: { isKept: boolean }): void {
    if (this.#found.size === 0) return;
    if (!isKept) { for (const [key, change] of this.#found) this.#waiting.set(key, change); }
    this.#found.clear();
  }
}

function isSame({ kind, before }: Change, after: Row | undefined): boolean {
  return before !== DAMAGED && isPlainlySame(kind, before, after);
}

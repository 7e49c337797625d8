// The parts of trimming a store that both databases share.

/** Which records to delete, now that they are in segments. */
export interface Trim {
  throughSeq: number;
  /** Returns all free space to the file system, even if that keeps writers waiting. */
  compact: boolean;
  /** The largest store that is rewritten whole without `compact`, while every writer waits. */
  maxRewriteBytes: number;
  /** Throws unless the segments contain an intact copy of the records from this one on. */
  confirmCopies(firstSeq: number): Promise<void>;
}

/** How many records one transaction deletes or moves. */
export const RECORDS_PER_STEP = 8192;

/** Whether to return a store's free space to the file system. A little is left, since new records will soon use it. */
export function isWorthShrinking(store: { freed: number; kept: number; compact: boolean }): boolean {
  return store.compact || store.freed > store.kept / 4;
}

// The parts of trimming a store that both databases share.

/** Which records to delete, now that they are in segments. */
export interface Trim {
  throughSeq: number;
  /** Rewrites the store however long that keeps writers waiting. */
  compact: boolean;
  /** Throws unless the segments contain an intact copy of the records from this one on. */
  confirmCopies(firstSeq: number): Promise<void>;
}

/** How many records one transaction deletes. */
export const RECORDS_PER_DELETE = 8192;

/** The most that can be rewritten in about a second, while every writer waits. */
const MAX_QUICK_BYTES = 64 << 20;

/** Whether to return a store's free space to the file system. Otherwise new records use it. */
export function isWorthRewriting(store: { freeBytes: number; keptBytes: number; compact: boolean }): boolean {
  const { freeBytes, keptBytes, compact } = store;
  return compact || (keptBytes <= MAX_QUICK_BYTES && freeBytes > keptBytes / 4);
}

// All that a database has to do for the gate. No rule lives behind this interface.
import type { JournalRow } from "../model/journal.ts";
import type { EvidenceBlock, Head } from "../model/record.ts";
import type { Kind, Row, Segment } from "../model/rows.ts";

/**
 * The store as one transaction sees it. Reads are synchronous. A back end that has to fetch rows may report them as
 * absent, fetch them all, and then run the transaction's function again, discarding the first result.
 */
export interface Source {
  readonly nowMs: number;
  /** The last evidence record, if there is one. */
  head(): Head | undefined;
  row<K extends Kind>(kind: K, id: string): Row<K> | undefined;
  /**
   * Like `row`, for a row that is about to be written. Its id may be newly random on each run, so a miss must not cause
   * endless fetches.
   */
  prior?<K extends Kind>(kind: K, id: string): Row<K> | undefined;
  /** The ids of the rows that have this owner, in order. */
  ownedIds(kind: Kind, owner: string): readonly string[];
}

/** One row to write, or to delete when `row` is absent. */
export interface RowChange {
  readonly kind: Kind;
  readonly id: string;
  readonly row: Row | undefined;
}

/** What one transaction commits. */
export interface Changes {
  readonly rows: readonly RowChange[];
  readonly evidence: readonly EvidenceBlock[];
  readonly journal?: readonly JournalRow[];
}

/** Which evidence to read. */
export interface EvidenceFilter {
  /**
   * Only these agents' records. Archive segments also yield those of ids under them (`ID/…`), whose leases may be gone.
   */
  agentIds?: readonly string[];
  /** Only blocks that end after this record. The first may begin before it. */
  afterSeq?: number;
  /** Stops at the block that contains this record. The blocks up to it are read at once, so keep the range short. */
  throughSeq?: number;
  /** With `throughSeq`, lets the reader skip a block that contains none of these texts, ignoring case. */
  containing?: readonly string[];
  /** Starts at the first record of this Unix second or later, without reading those before it. */
  sinceTs?: number;
  /** Called with a segment that is missing or changed, which is then skipped. Without this, the read fails. */
  onBadSegment?(segment: Segment, problem: string): void;
}

/** Which journal entries to read, by the seqs of their decisions. */
export interface JournalFilter {
  afterSeq?: number;
  throughSeq?: number;
  /** Only these. They are read at once, so keep the list short. */
  seqs?: readonly number[];
  /** Lets the reader skip an entry that lacks this text, ignoring case. */
  containing?: string;
}

/** The most journal entries that one transaction erases, so that admissions do not wait long. */
export const MAX_ERASED = 2048;

/** Which journal entries to erase: those named, or those that have expired by a time. */
export type Erasure = { readonly seqs: readonly number[] } | { readonly expiredBy: number };

/** A row as it is stored, without validation. */
export interface StoredText {
  readonly id: string;
  readonly owner: string | undefined;
  readonly json: string;
}

/** How many leases a subtree has, its top included, and how many of them have a swarm task. */
export interface Subtree {
  readonly leases: number;
  readonly swarm: number;
}

/** Reading for reports, outside any transaction and in bounded memory. */
export interface Reports {
  /** Every row of a kind, in order of id. */
  rows<K extends Kind>(kind: K): AsyncIterable<Row<K>>;
  /** Counts a lease and its descendants, stopping at `limit`. */
  countSubtree(agentId: string, limit?: number): Promise<Subtree>;
  /** Every row of a kind as stored text, for an audit, which must get past a damaged row. */
  storedRows(kind: Kind, afterId?: string): AsyncIterable<StoredText> | Iterable<StoredText>;
  /** Evidence in order, from archive segments and then the live store, up to the head at the time of the call. */
  evidence(filter?: EvidenceFilter): AsyncIterable<EvidenceBlock>;
  /** The journal entries that have not been erased, in order. Some may have expired. */
  journal(filter?: JournalFilter): AsyncIterable<JournalRow>;
  /**
   * Checks the index of evidence by agent, if it is a table that could be edited. Returns the seq of the first block
   * that it lists wrongly.
   */
  firstMislisted?(afterSeq: number): number | undefined;
}

/** A database under the gate. One call of `commit` or `snapshot` runs at a time. */
export interface Backend extends Reports {
  /** Locks out every other writer, runs `change`, and makes its result durable, atomically. */
  commit(change: (source: Source) => Changes): Promise<void>;
  /** Runs `look` on a consistent view that includes every completed commit, in any process. */
  snapshot(look: (source: Source) => void): Promise<void>;
  /** Erases up to {@link MAX_ERASED} journal entries, and counts them. */
  erase(erasure: Erasure): Promise<number>;
  close(): Promise<void>;
}

// The store's list of its archive segments.
import type { PayloadOf } from "../model/events.ts";
import type { Segment } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";

/** A segment as its `archive` record, and the next segment's manifest, describe it. */
export type SegmentFacts = Omit<PayloadOf<"archive">, "actor" | "prev" | "ts" | "rows" | "agent_id">;

/** The id of the segment that ends with a record. */
export function segmentId(lastSeq: number): string {
  return String(lastSeq).padStart(16, "0");
}

/** A segment's row. */
export function toSegment(facts: SegmentFacts): Segment {
  const { first_seq: firstSeq, last_seq: lastSeq, head, last_ts: lastTs, name, dir } = facts;
  const digests = { fileDigest: facts.file_digest, manifestDigest: facts.manifest_digest };
  return { id: segmentId(lastSeq), firstSeq, lastSeq, head, lastTs, name, dir, ...digests };
}

/** The reverse of {@link toSegment}. */
export function factsOf(segment: Segment): SegmentFacts {
  const { firstSeq: first_seq, lastSeq: last_seq, head, lastTs: last_ts, name, dir } = segment;
  const digests = { file_digest: segment.fileDigest, manifest_digest: segment.manifestDigest };
  return { first_seq, last_seq, head, last_ts, name, dir, ...digests };
}

/** Lists a segment whose files are on disk, after which its records may be deleted from the store. */
export function addSegment(ledger: Ledger, facts: SegmentFacts): void {
  ledger.put("segment", toSegment(facts));
  ledger.record("archive", { ...facts });
}

/** Lets the files of every segment up to a record be taken away. */
export function detachSegments(ledger: Ledger, throughSeq: number): void {
  for (let segment = ledger.get("segment", segmentId(throughSeq)); segment !== undefined && !segment.detached;) {
    ledger.put("segment", { ...segment, detached: true });
    segment = ledger.get("segment", segmentId(segment.firstSeq - 1));
  }
  ledger.record("archive_detach", { through_seq: throughSeq });
}

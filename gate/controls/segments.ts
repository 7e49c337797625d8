// The store's list of its archive segments.
import { Failure } from "../../host/failure.ts";
import type { PayloadOf } from "../model/events.ts";
import type { Segment } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";

/** A segment as its `archive` record, and the next segment's manifest, describe it. */
export type SegmentFacts = Omit<PayloadOf<"archive">, "actor" | "prev" | "ts" | "rows" | "agent_id">;

/** The id of the segment that starts with a record. */
function segmentId(firstSeq: number): string {
  return String(firstSeq).padStart(16, "0");
}

/** A segment's row. */
export function toSegment(facts: SegmentFacts): Segment {
  const { first_seq: firstSeq, last_seq: lastSeq, head, last_ts: lastTs, name, dir } = facts;
  const digests = { fileDigest: facts.file_digest, manifestDigest: facts.manifest_digest };
  return { id: segmentId(firstSeq), firstSeq, lastSeq, head, lastTs, name, dir, ...digests };
}

/** The reverse of {@link toSegment}. */
export function factsOf(segment: Segment): SegmentFacts {
  const { firstSeq: first_seq, lastSeq: last_seq, head, lastTs: last_ts, name, dir } = segment;
  const digests = { file_digest: segment.fileDigest, manifest_digest: segment.manifestDigest };
  return { first_seq, last_seq, head, last_ts, name, dir, ...digests };
}

/**
 * Adds a segment to the store's list once its files are on disk. Its records may then be deleted from the store.
 * @throws {Failure} `conflict` when another host has archived those records.
 */
export function addSegment(ledger: Ledger, facts: SegmentFacts): void {
  if (ledger.get("segment", segmentId(facts.first_seq)) !== undefined) {
    throw new Failure("conflict", "another host is archiving this store; let it finish");
  }
  ledger.put("segment", toSegment(facts));
  ledger.record("archive", { ...facts });
}

/**
 * Marks the segments that start with these records as detached, so that their files may be removed. The last of them
 * ends at `throughSeq`.
 */
export function detachSegments(ledger: Ledger, firstSeqs: number[], throughSeq: number): void {
  for (const segment of firstSeqs.map((seq) => ledger.get("segment", segmentId(seq)))) {
    if (segment !== undefined) ledger.put("segment", { ...segment, detached: true });
  }
  ledger.record("archive_detach", { first_seqs: firstSeqs, through_seq: throughSeq });
}

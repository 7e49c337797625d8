// The one reader of evidence: archive segments first, then the live store. Both databases read through it.
import { Failure } from "../../../host/failure.ts";
import { type EvidenceBlock, firstSeqOf, timeOfBlock } from "../../model/record.ts";
import type { Segment } from "../../model/rows.ts";
import type { EvidenceFilter, Reports } from "../backend.ts";

/** A filter with both bounds set. */
export type EvidenceRange = EvidenceFilter & { afterSeq: number; throughSeq: number };

/** The evidence that is still in the database. Its last record is never archived. */
export interface LiveEvidence extends Pick<Reports, "rows"> {
  /** Where segments are kept unless they name another directory. */
  readonly archiveDir: string;
  blocks(
    agentIds: readonly string[] | undefined,
    afterSeq: number,
  ): AsyncIterable<EvidenceBlock> | Iterable<EvidenceBlock>;
  /** The blocks in a short range. */
  blocksIn(range: EvidenceRange): Promise<EvidenceBlock[]> | EvidenceBlock[];
  /** The first block that ends after a record. */
  blockAfter(seq: number): Promise<EvidenceBlock | undefined> | EvidenceBlock | undefined;
}

/**
 * Reads evidence in order, wherever it is kept. Detached segments that have been removed are left out.
 * @throws {Failure} `not_found` at a segment that is missing or changed, unless the filter has `onBadSegment`.
 */
export async function* readEvidence(live: LiveEvidence, filter: EvidenceFilter): AsyncGenerator<EvidenceBlock> {
  const { agentIds, sinceTs, throughSeq } = filter;
  let afterSeq = Math.max(filter.afterSeq ?? 0, sinceTs === undefined ? 0 : await lastSeqBefore(live, sinceTs));
  if (throughSeq !== undefined) return yield* readRange(live, { ...filter, afterSeq, throughSeq });
  if (agentIds !== undefined) return yield* readAgents(live, { ...filter, afterSeq });
  // A gap in the table means that those records were archived, either earlier or during this read.
  for await (const block of live.blocks(undefined, afterSeq)) {
    const firstSeq = firstSeqOf(block);
    if (firstSeq > afterSeq + 1) yield* readArchived(live, { ...filter, afterSeq }, firstSeq);
    afterSeq = block.seq;
    yield block;
  }
  const next = await live.blockAfter(afterSeq);
  if (next !== undefined && firstSeqOf(next) > afterSeq + 1) {
    yield* readArchived(live, { ...filter, afterSeq }, firstSeqOf(next));
  }
}

/**
 * Reads a range of evidence from the segments and the store. The table is read first, so that whatever is archived
 * meanwhile is found in its segment.
 */
async function* readRange(live: LiveEvidence, range: EvidenceRange): AsyncGenerator<EvidenceBlock> {
  const blocks = await live.blocksIn(range);
  const [first] = blocks;
  const beforeSeq = Math.min(first === undefined ? Infinity : firstSeqOf(first), range.throughSeq + 1);
  if (beforeSeq > range.afterSeq + 1) yield* readArchived(live, range, beforeSeq);
  yield* blocks;
}

async function* readAgents(
  live: LiveEvidence,
  filter: EvidenceFilter & { afterSeq: number },
): AsyncGenerator<EvidenceBlock> {
  const archivedSeq = async (): Promise<number> => (await Array.fromAsync(live.rows("segment"))).at(-1)?.lastSeq ?? 0;
  const liveAfter = Math.max(filter.afterSeq, await archivedSeq());
  if (liveAfter > filter.afterSeq) yield* readArchived(live, filter, liveAfter + 1);
  yield* live.blocks(filter.agentIds, liveAfter);
  // One agent's records have gaps anyway, so a gap cannot show that some were archived meanwhile.
  if (await archivedSeq() > liveAfter) {
    throw new Failure("incomplete", "evidence was archived while it was being read; run this again");
  }
}

async function* readArchived(
  live: LiveEvidence,
  filter: EvidenceFilter & { afterSeq: number },
  beforeSeq: number,
): AsyncGenerator<EvidenceBlock> {
  const { afterSeq, sinceTs = -Infinity, onBadSegment } = filter;
  const isWanted = ({ firstSeq, lastSeq, lastTs }: Segment): boolean =>
    lastSeq > afterSeq && firstSeq < beforeSeq && lastTs >= sinceTs;
  for (const segment of (await Array.fromAsync(live.rows("segment"))).filter(isWanted)) {
    const { BadSegment, readSegment } = await import("./segment_file.ts");
    try {
      for await (const block of readSegment(segment, live.archiveDir, filter)) {
        if (block.seq < beforeSeq) yield block;
      }
    } catch (error) {
      if (!(error instanceof BadSegment)) throw error;
      if (segment.detached && error.isMissing) continue;
      if (onBadSegment === undefined) throw error;
      onBadSegment(segment, error.message);
    }
  }
}

/** Finds the last live record from before a time by binary search. It assumes that records are in order of time. */
async function lastSeqBefore(live: LiveEvidence, ts: number): Promise<number> {
  let before = 0;
  for (let step = 1, isGrowing = true; step >= 1; step *= isGrowing ? 16 : 1 / 2) {
    const block = await live.blockAfter(before + step - 1);
    if (block === undefined || !(timeOfBlock(block) < ts)) isGrowing = false;
    else before = block.seq;
  }
  return before;
}

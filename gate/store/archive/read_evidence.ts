// The one reader of evidence: archive segments first, then the live store. Both databases read through it.
import { Failure } from "../../../host/failure.ts";
import { type EvidenceBlock, firstSeqOf, timeOfBlock } from "../../model/record.ts";
import type { Segment } from "../../model/rows.ts";
import type { EvidenceFilter, Reports } from "../backend.ts";

/** The evidence that a database still holds. Its last record is never archived. */
export interface LiveEvidence extends Pick<Reports, "rows"> {
  /** Where segments are kept unless they name another directory. */
  readonly archiveDir: string;
  blocks(
    agentIds: readonly string[] | undefined,
    afterSeq: number,
  ): AsyncIterable<EvidenceBlock> | Iterable<EvidenceBlock>;
  /** The first block that ends after a record. */
  blockAfter(seq: number): Promise<EvidenceBlock | undefined> | EvidenceBlock | undefined;
}

/**
 * Reads evidence in order, wherever it is kept. Detached segments are left out.
 * @throws {Failure} `not_found` at a segment that is missing or changed, unless the filter has `onBadSegment`.
 */
export async function* readEvidence(live: LiveEvidence, filter: EvidenceFilter): AsyncGenerator<EvidenceBlock> {
  const { agentIds, sinceTs } = filter;
  let afterSeq = Math.max(filter.afterSeq ?? 0, sinceTs === undefined ? 0 : await lastSeqBefore(live, sinceTs));
  if (agentIds !== undefined) return yield* readAgents(live, { ...filter, afterSeq });
  // Whatever the table lacks was archived, whether long ago or while this was reading.
  for await (const block of live.blocks(undefined, afterSeq)) {
    const firstSeq = firstSeqOf(block);
    if (firstSeq > afterSeq + 1) yield* readArchived(live, { ...filter, afterSeq }, firstSeq);
    afterSeq = block.seq;
    yield block;
  }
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
  const isWanted = ({ firstSeq, lastSeq, lastTs, detached }: Segment): boolean =>
    !detached && lastSeq > afterSeq && firstSeq < beforeSeq && lastTs >= sinceTs;
  for (const segment of (await Array.fromAsync(live.rows("segment"))).filter(isWanted)) {
    const { readSegment } = await import("./segment_file.ts");
    try {
      for await (const block of readSegment(segment, live.archiveDir, filter)) {
        if (block.seq < beforeSeq) yield block;
      }
    } catch (error) {
      if (onBadSegment === undefined || !(error instanceof Failure)) throw error;
      onBadSegment(segment, error.message);
    }
  }
}

/** Finds the last live record from before a time by bisection, which takes records to be in order of time. */
async function lastSeqBefore(live: LiveEvidence, ts: number): Promise<number> {
  let before = 0;
  for (let step = 1, isGrowing = true; step >= 1; step *= isGrowing ? 16 : 1 / 2) {
    const block = await live.blockAfter(before + step - 1);
    if (block === undefined || !(timeOfBlock(block) < ts)) isGrowing = false;
    else before = block.seq;
  }
  return before;
}

import { checkSegment } from "../../gate/evidence/check_segment.ts";
import type { Segment } from "../../gate/model/rows.ts";
import { unlessMissing } from "../../host/failure.ts";
import { type Boundary, readBoundary } from "./boundary.ts";

/** What a store's segments are checked with. */
export interface SegmentChecks {
  storeId: string;
  archiveDir: string;
  /** The operator's keys, if the auditor gave them. This machine's are no substitute: another host may have signed. */
  keys: readonly string[] | undefined;
  onFinding(problem: string): unknown;
}

/** Returns the name of the boundary file that lets audits start after record `seq`. */
export function boundaryName(storeId: string, seq: number): string {
  return `${storeId}-boundary-${seq}.jsonl`;
}

/**
 * Checks the segments that end after record `afterSeq`. If the files of detached segments have been removed, it returns
 * the boundary that the audit must start from.
 */
export async function auditSegments(
  segments: readonly Segment[],
  afterSeq: number,
  checks: SegmentChecks,
): Promise<Boundary | undefined> {
  let isTakenAway = false;
  for (const [at, segment] of segments.entries()) {
    if (segment.lastSeq <= afterSeq) continue;
    const problem = await checkSegment(segment, { ...checks, previous: segments[at - 1] });
    if (problem === undefined) continue;
    if (segment.detached && problem.isMissing) isTakenAway = true;
    else checks.onFinding(problem.text);
  }
  if (!isTakenAway) return undefined;
  const seq = segments.findLast(({ detached }) => detached)?.lastSeq ?? 0;
  const dirs = new Set([checks.archiveDir, ...segments.flatMap(({ dir }) => dir ?? [])]);
  const paths = [...dirs].map((dir) => `${dir}/${boundaryName(checks.storeId, seq)}`);
  const path = paths.find((path) => unlessMissing(() => Deno.statSync(path))) ?? paths[0] ?? "";
  const boundary = await readBoundary(path, checks.keys);
  if (typeof boundary !== "string" && boundary.gate.id === checks.storeId && boundary.gate.records === seq) {
    return boundary;
  }
  const problem = typeof boundary === "string" ? boundary : "is of another store or record";
  checks.onFinding(`the segments up to record ${seq} were taken away, and their boundary '${path}' ${problem}`);
  return undefined;
}

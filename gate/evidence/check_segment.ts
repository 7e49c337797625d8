import * as v from "valibot";
import { readDocument } from "../../seal/signed_document.ts";
import type { Segment } from "../model/rows.ts";
import { BadSegment, MANIFEST_TYPE, readSegmentFile } from "../store/archive/segment_file.ts";

const MANIFEST = v.object({
  store_id: v.string(),
  first_seq: v.number(),
  last_seq: v.number(),
  file_digest: v.string(),
  previous: v.nullable(v.object({ manifest_digest: v.string() })),
});

/** What is wrong with a segment's files or its signed manifest, if anything. Its records are checked with the chain. */
export async function checkSegment(
  segment: Segment,
  place: { storeId: string; archiveDir: string; previous: Segment | undefined; keys: readonly string[] | undefined },
): Promise<{ text: string; isMissing?: boolean } | undefined> {
  let text: string;
  try {
    readSegmentFile(segment, place.archiveDir, "records");
    text = new TextDecoder().decode(readSegmentFile(segment, place.archiveDir, "manifest"));
  } catch (error) {
    if (error instanceof BadSegment) return { text: error.message, isMissing: error.isMissing };
    throw error;
  }
  const manifest = await readDocument(MANIFEST_TYPE, MANIFEST, text);
  const bad = (problem: string): { text: string } => ({ text: `the manifest of segment '${segment.name}' ${problem}` });
  if (manifest === undefined) return bad("does not verify");
  if (place.keys?.includes(manifest.key) === false) return bad("is not signed by the operator");
  const isOwn = manifest.store_id === place.storeId && manifest.file_digest === segment.fileDigest &&
    manifest.first_seq === segment.firstSeq && manifest.last_seq === segment.lastSeq;
  if (!isOwn) return bad("is of another segment");
  const isLinked = manifest.previous?.manifest_digest === place.previous?.manifestDigest;
  return isLinked ? undefined : bad("does not link to the segment before it");
}

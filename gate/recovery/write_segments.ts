// Copies old evidence to segments. Nothing is deleted here.
//
// | Killed                            | Leaves                             | The next run                     |
// |-----------------------------------|------------------------------------|----------------------------------|
// | While a segment's files are made  | Files that the store does not list | Deletes them, using `ID.pending` |
// | After the commit that lists them  | Records that are in both places    | Deletes them from the store      |
import { gzipSync } from "node:zlib";
import { collectGarbage } from "../../host/collect_garbage.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import { createPrivate, syncDir, writeAll, writePrivate } from "../../host/private_files.ts";
import type { SigningKey } from "../../seal/ed25519.ts";
import { digest, randomHex } from "../../seal/sha256.ts";
import { signDocument } from "../../seal/signed_document.ts";
import type { Gate } from "../admit/gate.ts";
import { addSegment, factsOf, type SegmentFacts } from "../controls/segments.ts";
import { type EvidenceBlock, linesIn, timeOfBlock } from "../model/record.ts";
import type { Segment } from "../model/rows.ts";
import { MANIFEST_TYPE, packLine } from "../store/archive/segment_file.ts";
import { archiveDirOf } from "../store/settings.ts";

/** The size of a segment before compression. It is small enough that reading one record is quick. */
const SEGMENT_CHARS = 16 << 20;
const MAX_CHAR_BYTES = 3;
/** A manifest lists up to this many agents, so that a report on another need not read the segment. */
const MAX_LISTED_AGENTS = 2000;

const encoder = new TextEncoder();

/** What to archive, and where to. */
export interface SegmentOptions {
  storeId: string;
  /** The store's segments so far. */
  segments: readonly Segment[];
  /** The last record to archive, which ends a block. */
  throughSeq: number;
  /** The directory to write to, as an absolute path, if not the store's own archive directory. */
  dir?: string;
  key: SigningKey;
  onProgress?(seq: number): void;
}

/**
 * Writes segments up to a record and adds them to the store's list. Returns their number and size. The caller holds the
 * archive's lock.
 * @throws {Failure} `conflict` when another host is archiving the same store.
 */
export async function writeSegments(gate: Gate, options: SegmentOptions): Promise<{ count: number; bytes: number }> {
  const { storeId, segments, throughSeq, dir, key } = options;
  const pendingPath = `${archiveDirOf(gate.settings)}/${storeId}.pending`;
  const abandoned = unlessMissing(() => Deno.readTextFileSync(pendingPath));
  if (abandoned !== undefined && !segments.some(({ name }) => abandoned.endsWith(`/${name}`))) {
    for (const ending of [".jsonl.gz", ".json"]) unlessMissing(() => Deno.removeSync(abandoned + ending));
  }
  const written = { count: 0, bytes: 0 };
  const text = { buffer: new Uint8Array(SEGMENT_CHARS) };
  let previous: SegmentFacts | null = segments.slice(-1).map(factsOf)[0] ?? null;
  for (let afterSeq; (afterSeq = previous?.last_seq ?? 0) < throughSeq; written.count++) {
    const { bytes, agents, ...end } = await compress(gate.reports.evidence({ afterSeq }), throughSeq, text);
    const first_seq: number = afterSeq + 1;
    const name: string = `${storeId}-${String(first_seq).padStart(12, "0")}-${randomHex(4)}`;
    const facts: Omit<SegmentFacts, "manifest_digest"> = { first_seq, ...end, name, dir, file_digest: digest(bytes) };
    const signed = await signDocument(MANIFEST_TYPE, { store_id: storeId, ...facts, previous, agents }, key);
    const manifest: string = `${JSON.stringify(signed)}\n`;
    const folder = dir ?? archiveDirOf(gate.settings);
    writePrivate(pendingPath, `${folder}/${name}`, { replace: true });
    for (const [ending, content] of [[".jsonl.gz", bytes], [".json", manifest]] as const) {
      using file = createPrivate(`${folder}/${name}${ending}`);
      writeAll(file, content);
      file.syncSync();
      written.bytes += content.length;
    }
    syncDir(folder);
    const listed: SegmentFacts = previous = { ...facts, manifest_digest: digest(manifest) };
    await gate.control((ledger) => addSegment(ledger, listed));
    options.onProgress?.(end.last_seq);
    collectGarbage();
  }
  unlessMissing(() => Deno.removeSync(pendingPath));
  return written;
}

/** Compresses as many blocks as fill one segment. Every segment's text goes through one buffer, to keep memory flat. */
async function compress(
  blocks: AsyncIterable<EvidenceBlock>,
  throughSeq: number,
  text: { buffer: Uint8Array<ArrayBuffer> },
): Promise<{ bytes: Uint8Array; agents: string[] | null; last_seq: number; last_ts: number; head: string }> {
  const end = { last_seq: 0, last_ts: 0, head: "" };
  const agents = new Set<string>();
  let [filled, chars] = [0, 0];
  for await (const block of blocks) {
    if (block.seq > throughSeq) break;
    const packed = `${linesIn(block).map(packLine).join("\n")}\n`;
    const most = filled + MAX_CHAR_BYTES * packed.length;
    if (most > text.buffer.length) text.buffer = new Uint8Array(text.buffer.buffer.transfer(most));
    filled += encoder.encodeInto(packed, text.buffer.subarray(filled)).written;
    if (block.agentId !== undefined) agents.add(block.agentId);
    Object.assign(end, {
      last_seq: block.seq,
      head: block.cid,
      last_ts: Math.max(end.last_ts, timeOfBlock(block) || 0),
    });
    if ((chars += block.lines.length) >= SEGMENT_CHARS) break;
  }
  const bytes = gzipSync(text.buffer.subarray(0, filled));
  if (end.last_seq === 0) throw new Failure("conflict", "the evidence changed while it was archived; run this again");
  return { bytes, agents: agents.size > MAX_LISTED_AGENTS ? null : [...agents], ...end };
}

// A segment is two files: NAME.jsonl.gz, with the records, and NAME.json, its signed manifest.
//
// A line is stored without its `payload_sha256`, which can be recomputed from the rest and would be a third of the
// file.
import { Failure, messageOf, unlessMissing } from "../../../host/failure.ts";
import { gunzipLines } from "../../../host/gzip_lines.ts";
import { digest } from "../../../seal/sha256.ts";
import { type EvidenceBlock, type EvidenceRecord, timeOf } from "../../model/record.ts";
import type { Segment } from "../../model/rows.ts";
import type { EvidenceFilter } from "../backend.ts";

/** The offset of `payload_sha256` in a line: after `{"cid":"sha256:HEX",`. */
const FIELD_AT = 81;
const FIELD_CHARS = 91;
const MAX_FILE_BYTES = 256 << 20;
const PAYLOAD = ',"payload":';
const SEQ = /,"seq":(\d+),/;

/** The type of a manifest, as a signed document. */
export const MANIFEST_TYPE = "heddle-segment";

/** Thrown when a segment's file is missing, unreadable or changed. */
export class BadSegment extends Failure {
  readonly isMissing: boolean;

  constructor({ firstSeq, lastSeq }: Segment, path: string | undefined, problem?: string) {
    super(
      "not_found",
      `the segment '${path}', of records ${firstSeq} to ${lastSeq}, ${problem ?? "is missing; put it back"}`,
    );
    this.isMissing = problem === undefined;
  }
}

/** Removes `payload_sha256` from a line, for storage. A line that could not be rebuilt exactly is kept whole. */
export function packLine(line: string): string {
  const packed = line.slice(0, FIELD_AT) + line.slice(FIELD_AT + FIELD_CHARS);
  return unpackLine(packed) === line ? packed : line;
}

/** Restores a line that {@link packLine} shortened. */
export function unpackLine(line: string): string {
  if (!line.startsWith('"seq":', FIELD_AT)) return line;
  const payload = line.slice(line.indexOf(PAYLOAD) + PAYLOAD.length, line.lastIndexOf(',"premises":'));
  return `${line.slice(0, FIELD_AT)}"payload_sha256":"${digest(payload)}",${line.slice(FIELD_AT)}`;
}

/**
 * Reads one of a segment's files, from the directory that it was written to or else from `archiveDir`. The next call
 * overwrites the returned bytes.
 * @throws {BadSegment} when it is missing, or is not the file that was written.
 */
export function readSegmentFile(
  segment: Segment,
  archiveDir: string,
  part: "records" | "manifest",
): Uint8Array<ArrayBuffer> {
  const name = `${segment.name}${part === "records" ? ".jsonl.gz" : ".json"}`;
  const paths = [...new Set([segment.dir ?? archiveDir, archiveDir])].map((dir) => `${dir}/${name}`);
  for (const path of paths) {
    let bytes;
    try {
      bytes = unlessMissing(() => readShared(path));
    } catch (error) {
      throw new BadSegment(segment, path, `cannot be read: ${messageOf(error)}`);
    }
    if (bytes === undefined) continue;
    if (digest(bytes) === (part === "records" ? segment.fileDigest : segment.manifestDigest)) return bytes;
    throw new BadSegment(segment, path, "was cut or edited; put back a copy of it");
  }
  throw new BadSegment(segment, paths[0]);
}

/** One buffer for all reads. Allocating one for each of many segments would outpace the garbage collector. */
let shared = new Uint8Array();

function readShared(path: string): Uint8Array<ArrayBuffer> {
  using file = Deno.openSync(path);
  const { size } = file.statSync();
  if (size > MAX_FILE_BYTES) throw new Error("it is far larger than any segment");
  if (shared.length < size) shared = new Uint8Array(size + (size >> 2));
  let filled = 0;
  for (let count; filled < size && (count = file.readSync(shared.subarray(filled, size))) !== null;) filled += count;
  return shared.subarray(0, filled);
}

/**
 * Yields the records of a segment that pass a filter, one in each block.
 * @throws {Failure} `not_found` as {@link readSegmentFile} does, before it yields any.
 */
export async function* readSegment(
  segment: Segment,
  archiveDir: string,
  { agentIds, afterSeq = 0, throughSeq, sinceTs = -Infinity }: EvidenceFilter,
): AsyncGenerator<EvidenceBlock> {
  const wanted = agentIds && new Set<string | undefined>(agentIds);
  const isWanted = (id: string | undefined): boolean =>
    wanted === undefined || wanted.has(id) ||
    (id?.includes("/") === true && isWanted(id.slice(0, id.lastIndexOf("/"))));
  if (wanted !== undefined) {
    const { agents } = JSON.parse(new TextDecoder().decode(readSegmentFile(segment, archiveDir, "manifest")));
    if (agents?.some(isWanted) === false) return;
  }
  let [seq, hasBegun] = [segment.firstSeq - 1, false];
  for await (const lines of linesOf(segment, archiveDir, { useCache: throughSeq !== undefined })) {
    for (const line of lines) {
      seq = Number(SEQ.exec(line)?.[1] ?? seq + 1);
      if (seq <= afterSeq) continue;
      if (seq > (throughSeq ?? seq)) return;
      const record = tryParse(line);
      const agentId = record?.payload.agent_id;
      hasBegun ||= !(record && timeOf(record) < sinceTs);
      if (!hasBegun || !isWanted(agentId)) continue;
      yield { seq, cid: record?.cid ?? "", agentId, lines: `${unpackLine(line)}\n` };
    }
  }
}

/** Caches the last segment from which a short range was read, since the next range is usually in it too. */
let cached: { fileDigest: string; lines: string[][] } | undefined;

async function* linesOf(
  segment: Segment,
  archiveDir: string,
  { useCache }: { useCache: boolean },
): AsyncGenerator<string[]> {
  const { fileDigest } = segment;
  const read = (): AsyncGenerator<string[]> => gunzipLines(readSegmentFile(segment, archiveDir, "records").slice());
  if (!useCache) return yield* read();
  if (cached?.fileDigest !== fileDigest) cached = { fileDigest, lines: await Array.fromAsync(read()) };
  yield* cached.lines;
}

/** Parses a record, or returns undefined. A segment can contain damaged lines that the operator has acknowledged. */
function tryParse(line: string): EvidenceRecord | undefined {
  try {
    const record: EvidenceRecord = JSON.parse(line);
    return record.payload ? record : undefined;
  } catch {
    return undefined;
  }
}

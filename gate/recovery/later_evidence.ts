// What happened after a backup is in the JSONL file, or was moved from there: to a rotated file or an archive segment.
import { gunzipLines } from "../../host/gzip_lines.ts";
import { parentOf } from "../../host/paths.ts";
import { readLines } from "../../host/read_lines.ts";
import { type SegmentFacts, toSegment } from "../controls/segments.ts";
import { eventOf } from "../model/events.ts";
import { linesOf, seqOfLine } from "../model/record.ts";
import { readSegment, readSegmentFile } from "../store/archive/segment_file.ts";
import { archiveDirOf, type GateSettings } from "../store/settings.ts";

/** What logrotate adds to a name, such as `.1`, `.2.gz` or `-20270102`. */
const ROTATED = /^[.-]\d[\d-]*(\.gz)?$/;

interface Part {
  readonly firstSeq: number;
  lines(): AsyncIterable<string> | Iterable<string>;
}

/**
 * Yields the lines from record `seq` on, wherever they are kept. The caller must check that they form a chain.
 * @throws {Failure} `not_found` when a segment that is needed is missing or changed.
 */
export async function* evidenceFrom(seq: number, settings: GateSettings): AsyncGenerator<string> {
  const parts = await filesFrom(seq, settings.eventsPath);
  if ((parts[0]?.firstSeq ?? 0) > seq + 1) parts.unshift(...await segmentsFrom(seq, parts, archiveDirOf(settings)));
  let last = seq - 1;
  for (const part of parts) {
    // Skip the overlap with the previous part. After that, yield every line, so that the caller sees any out of order.
    let hasBegun = false;
    for await (const line of part.lines()) {
      const lineSeq = seqOfLine(line);
      hasBegun ||= (lineSeq ?? (last < seq ? -1 : Infinity)) > last;
      if (!hasBegun) continue;
      last = lineSeq ?? last;
      yield line;
    }
  }
}

/** The JSONL file, after as many rotated files as it takes to reach back to a record. */
async function filesFrom(seq: number, eventsPath: string): Promise<Part[]> {
  const [dir, name = ""] = [parentOf(eventsPath), eventsPath.split(/[/\\]/).at(-1)];
  const current = await filePart(eventsPath);
  if (current !== undefined && current.firstSeq <= seq + 1) return [current];
  const parts: Part[] = [];
  for (const entry of Deno.readDirSync(dir)) {
    if (!entry.isFile || !entry.name.startsWith(name) || !ROTATED.test(entry.name.slice(name.length))) continue;
    const part = await filePart(`${dir}/${entry.name}`);
    if (part !== undefined) parts.push(part);
  }
  parts.sort((one, other) => one.firstSeq - other.firstSeq);
  return [
    ...parts.slice(Math.max(0, parts.findLastIndex(({ firstSeq }) => firstSeq <= seq + 1))),
    ...current ? [current] : [],
  ];
}

async function filePart(path: string): Promise<Part | undefined> {
  async function* unzipped(): AsyncGenerator<string> {
    try {
      for await (const lines of gunzipLines(Deno.readFileSync(path))) yield* lines;
    } catch {
      // What a truncated file lacks shows as a gap in the chain.
    }
  }
  const lines = (): ReturnType<Part["lines"]> => path.endsWith(".gz") ? unzipped() : readLines(path);
  for await (const line of lines()) return { firstSeq: seqOfLine(line) ?? 0, lines };
  return undefined;
}

/**
 * Returns the segments back to record `seq`. The JSONL files name the last one, and each manifest names the one before.
 */
async function segmentsFrom(seq: number, files: readonly Part[], archiveDir: string): Promise<Part[]> {
  let facts: SegmentFacts | null = null;
  for (const file of files) {
    for await (const line of file.lines()) {
      const event = line.includes('"kind":"archive"') && line.endsWith("}") ? eventOf(JSON.parse(line)) : undefined;
      if (event?.kind === "archive") facts = event.payload;
    }
  }
  const parts: Part[] = [];
  while (facts !== null && facts.last_seq > seq) {
    const segment = toSegment(facts);
    parts.unshift({ firstSeq: segment.firstSeq, lines: () => linesOf(readSegment(segment, archiveDir, {})) });
    facts = JSON.parse(new TextDecoder().decode(readSegmentFile(segment, archiveDir, "manifest"))).previous;
  }
  return parts;
}

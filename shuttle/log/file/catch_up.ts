import type { Progress } from "../../../host/progress.ts";
import type { JsonObject } from "../../../seal/json.ts";
import { isDefineRecord, UNREADABLE } from "../../model/record.ts";
import { LOG_START, nextHead, runOfLine, signerOf } from "../index_line.ts";
import type { LogHead } from "../run_log.ts";
import { type Line, parseLine, scanLines } from "../scan_lines.ts";
import { type LogIndex, readNote, writeNote } from "./log_index.ts";
import { noteDefine } from "./versions.ts";

/** Returns the end of the last indexed record. */
export function indexedEnd(index: LogIndex): LogHead & { offset: number; number: number } {
  return index.get(
    `SELECT seq + 1 AS records, lower(hex(head)) AS head, offset + length AS offset, number
     FROM lines ORDER BY seq DESC LIMIT 1`,
  ) ?? { ...LOG_START, offset: 0, number: 1 };
}

/** Returns whether the indexed log has this hash after this many records. */
export function passesThrough(index: LogIndex, { records, head }: LogHead): boolean {
  const sql = "SELECT lower(hex(head)) AS head FROM lines WHERE seq = ?";
  return head === (records === 0 ? LOG_START : index.get<{ head: string }>(sql, records - 1))?.head;
}

/** The log to index, up to `size`. There is no file when the log has been deleted. */
export interface LogSource {
  file: Deno.FsFile | undefined;
  size: number;
  /** Whether the log is known to have only been appended to since it was last indexed. */
  onlyAppended: boolean;
  progress?: Progress;
}

/** About 3 ms of work. */
const SLICE_LINES = 256;

/**
 * Brings the index up to date with the log, and rebuilds it if the indexed lines have changed. It yields after each
 * slice of lines, so that the caller can let other work run.
 */
export function* catchUp(index: LogIndex, source: LogSource): Generator<void> {
  if (!source.onlyAppended && !(yield* isIntact(index, source))) forgetLines(index);
  const end = indexedEnd(index);
  const seen: Seen = { signers: new Set(), defined: new Set() };
  let { records: seq, head } = end;
  for (const line of linesOf(source, { from: end.offset, number: end.number })) {
    const record = parseLine(line.text);
    head = nextHead(head, line.text);
    const run = runOfLine(record, line.text);
    const place = [seq, line.offset, line.length, line.number];
    index.run("INSERT INTO lines VALUES (?, ?, ?, ?, ?, unhex(?))", ...place, run ?? null, head);
    if (record.type === UNREADABLE && run === undefined) index.run("INSERT INTO unreadable VALUES (?)", seq);
    noteRecord(index, { seq: seq++, record }, seen);
    if (seq % SLICE_LINES === 0) yield;
  }
  for (let from = end.records; from < seq; from += SLICE_LINES) {
    if (from > end.records) yield;
    index.run(
      `INSERT INTO runs (id) SELECT run FROM lines NOT INDEXED WHERE seq >= ?1 AND seq < ?1 + ${SLICE_LINES}
       AND run IS NOT NULL ON CONFLICT DO UPDATE SET fresh = 0 WHERE fresh = 1`,
      from,
    );
  }
  // A new version can change how an unsealed run replays.
  if (seen.defined.size > 0) {
    index.run(
      `UPDATE runs SET fresh = 0
       WHERE fresh = 1 AND (unsealed > 0 OR damage IS NOT NULL) AND workflow IN (SELECT value FROM json_each(?))`,
      JSON.stringify([...seen.defined]),
    );
  }
  const lost = source.onlyAppended ? undefined : lostHead(index);
  if (lost !== undefined && passesThrough(index, lost)) writeNote(index, "lost", "");
}

/** Returns a head that the log once had and that is no longer in its history, if there is one. */
export function lostHead(index: LogIndex): LogHead | undefined {
  return JSON.parse(readNote(index, "lost") ?? "null") ?? undefined;
}

function* linesOf({ file, size, progress }: LogSource, range: { from: number; number?: number }): Generator<Line> {
  for (const line of file === undefined ? [] : scanLines(file, { ...range, to: size })) {
    progress?.update(line.offset);
    yield line;
  }
}

function* isIntact(index: LogIndex, source: LogSource): Generator<void, boolean> {
  const end = indexedEnd(index);
  if (end.records === 0) return true;
  let { records, head } = LOG_START;
  // Unchanged lines can still have moved, as when a blank line is inserted. The sum of their offsets detects that.
  let offsets = 0;
  for (const line of linesOf(source, { from: 0 })) {
    head = nextHead(head, line.text);
    offsets += line.offset;
    if (++records % SLICE_LINES === 0) yield;
    if (records < end.records) continue;
    const indexed = index.get<{ offsets: number }>("SELECT total(offset) AS offsets FROM lines");
    return head === end.head && line.offset + line.length === end.offset && offsets === indexed?.offsets;
  }
  return false;
}

function forgetLines(index: LogIndex): void {
  const { records, head } = indexedEnd(index);
  if (lostHead(index) === undefined) writeNote(index, "lost", JSON.stringify({ records, head }));
  for (const table of ["lines", "defines", "unreadable", "signers", "rotations"]) index.run(`DELETE FROM ${table}`);
  index.run("DELETE FROM runs WHERE records IS NULL");
  index.run("UPDATE runs SET fresh = 0, checked = 0");
}

const MAX_SEEN_SIGNERS = 10_000;

interface Seen {
  signers: Set<string>;
  defined: Set<string>;
}

function noteRecord(index: LogIndex, { seq, record }: { seq: number; record: JsonObject }, seen: Seen): void {
  if (isDefineRecord(record) && noteDefine(index, seq, record)) seen.defined.add(record.name);
  if (record.type === "key") index.run("INSERT INTO rotations (seq) VALUES (?)", seq);
  const { agent, key = "" } = signerOf(record) ?? {};
  if (agent === undefined || seen.signers.has(key + agent)) return;
  if (seen.signers.size >= MAX_SEEN_SIGNERS) seen.signers.clear();
  seen.signers.add(key + agent);
  index.run("INSERT OR IGNORE INTO signers VALUES (?, ?, ?)", agent, key, seq);
}

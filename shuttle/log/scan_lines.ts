import { Failure } from "../../host/failure.ts";
import { isObject, type JsonObject, parseStrict } from "../../seal/json.ts";
import { UNREADABLE } from "../model/record.ts";

/** The text of one record and its position in its file. */
export interface Line {
  text: string;
  offset: number;
  length: number;
  /** From 1, as an editor counts. */
  number: number;
}

/** Far above any record that may be written, and small enough to hold in memory. */
export const MAX_LOG_LINE_BYTES = 16 << 20;

const CHUNK_BYTES = 1 << 18;
const NEWLINE = 0x0a;
const decoder = new TextDecoder();

/** Most records fit here. A new buffer for each would cost more than reading it. */
const recordBuffer = new Uint8Array(4096);

/** Reads the record at a known offset. */
export function readRecord(file: Deno.FsFile, { offset, length }: Pick<Line, "offset" | "length">): JsonObject {
  const bytes = length <= recordBuffer.length ? recordBuffer.subarray(0, length) : new Uint8Array(length);
  return parseLine(lineText(readAt(file, offset, bytes)));
}

/** Fills `bytes` from `offset`, and returns the part that was filled: all of it, unless the file ends. */
export function readAt(file: Deno.FsFile, offset: number, bytes: Uint8Array): Uint8Array {
  const { length } = bytes;
  file.seekSync(offset, Deno.SeekMode.Start);
  let filled = 0;
  for (let count; filled < length && (count = file.readSync(bytes.subarray(filled))) !== null;) filled += count;
  return filled === length ? bytes : bytes.subarray(0, filled);
}

/** The text of a record's bytes, without a byte order mark or white space around it. */
export function lineText(bytes: Uint8Array): string {
  return decoder.decode(bytes).trim();
}

/**
 * Yields the records of a log between two offsets, skipping blank lines. Text after the last newline is yielded only if
 * it is a complete record; otherwise it is a torn write.
 * @throws {Failure} `log_corrupt` at a line longer than {@link MAX_LOG_LINE_BYTES}.
 */
export function* scanLines(file: Deno.FsFile, range: { from: number; to: number; number?: number }): Generator<Line> {
  let { from: offset, number = 1 } = range;
  // One byte more than is left, so that a chunk which reaches the end is always a short one.
  let buffer = new Uint8Array(Math.max(0, Math.min(CHUNK_BYTES, range.to - offset + 1)));
  while (offset < range.to) {
    const chunk = readAt(file, offset, buffer.subarray(0, range.to - offset));
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1, number++) {
      const line = { text: lineText(chunk.subarray(start, end)), offset: offset + start, length: end - start, number };
      if (line.text.includes('}{"')) yield* splitJoinedRecords(line, chunk.subarray(start, end));
      else if (line.text !== "") yield line;
    }
    offset += start;
    if (chunk.length < buffer.length) {
      const bytes = chunk.subarray(start);
      const tail = { text: lineText(bytes), offset, length: bytes.length, number };
      return yield* splitJoinedRecords(tail, bytes).filter(({ text }) => text !== "" && isWhole(text));
    }
    if (start > 0) continue;
    if (buffer.length >= MAX_LOG_LINE_BYTES) {
      throw new Failure("log_corrupt", `log corrupt: line ${number} is longer than ${MAX_LOG_LINE_BYTES} bytes`);
    }
    buffer = new Uint8Array(buffer.length * 2);
  }
}

const MAX_SPLIT_TRIES = 16;

/**
 * Splits a line that contains two records. shuttle writes one when it appends after a record that lacks its newline.
 */
function splitJoinedRecords(line: Line, bytes: Uint8Array): Line[] {
  if (line.text === "" || isWhole(line.text)) return [line];
  const joints = line.text.matchAll(/\}\{"/g).take(MAX_SPLIT_TRIES).map(({ index }) => index + 1);
  const joint = joints.find((index) => isWhole(line.text.slice(0, index)));
  // shuttle writes only ASCII, in which a character is a byte.
  if (joint === undefined || lineText(bytes.subarray(0, joint)) !== line.text.slice(0, joint)) return [line];
  const rest = { ...line, text: line.text.slice(joint), offset: line.offset + joint, length: line.length - joint };
  return [{ ...line, text: line.text.slice(0, joint), length: joint }, rest];
}

function isWhole(text: string): boolean {
  return parseLine(text).type !== UNREADABLE;
}

/** Parses a record. A line that is not a JSON object, or repeats a key, becomes a record of type `unreadable`. */
export function parseLine(text: string): JsonObject {
  try {
    const value = parseStrict(text);
    if (isObject(value)) return value;
  } catch {
    // The caller reports it, with its position.
  }
  return { type: UNREADABLE, text };
}

// Appends to the log file. The caller holds its lock. After a crash, the next holder finds one of these:
//
// | Found                                | Meaning                      | Action                                 |
// |--------------------------------------|------------------------------|----------------------------------------|
// | The last record lacks its newline    | Complete, so it is kept      | The next write begins with the newline |
// | An incomplete record at the end      | Never acknowledged           | Moved to `runs.jsonl.torn-*`           |
// | `runs.jsonl.draft`                   | An uncommitted batch         | Overwritten by the next batch          |
// | `runs.jsonl.pending`                 | A committed batch            | Its missing lines are appended         |
import { Failure, messageOf, unlessMissing } from "../../../host/failure.ts";
import { parentOf } from "../../../host/paths.ts";
import { createPrivate, openPrivate, syncDir, writeAll, writePrivate } from "../../../host/private_files.ts";
import { randomHex } from "../../../seal/sha256.ts";
import { lineText, parseLine, readAt, scanLines } from "../scan_lines.ts";

const BATCH_VERSION = 1;
const BACKDATE_MS = 50;
const WRITE_CHARS = 1 << 18;

/** The log's path, and the offset at which its last known record ends. */
export interface Tail {
  path: string;
  offset: number;
}

/**
 * Appends lines and syncs them. More than one is not atomic; see {@link stageBatch}.
 * @throws {Failure} `log_unwritable`, after truncating what it wrote.
 */
export function appendLines(tail: Tail, lines: Iterable<string>): void {
  using file = openPrivate(tail.path, { read: true, write: true, append: true });
  let text = repairTail(file, tail);
  const sizeBefore = file.statSync().size;
  try {
    for (const line of lines) {
      text += `${line}\n`;
      if (text.length < WRITE_CHARS) continue;
      writeAll(file, text);
      text = "";
    }
    writeAll(file, text);
    file.syncDataSync();
  } catch (cause) {
    // Truncate by path, here and below, since Windows cannot truncate through a handle that appends.
    Deno.truncateSync(tail.path, sizeBefore);
    throw new Failure("log_unwritable", `cannot write ${tail.path}: ${messageOf(cause)}`, { cause });
  }
  backdate(file);
}

/**
 * Sets the file's modification time back a little, so that any later edit changes it. File times have a resolution of
 * some milliseconds, so an edit in the same tick would otherwise go unnoticed.
 */
function backdate(file: Deno.FsFile): void {
  try {
    const time = new Date(Date.now() - BACKDATE_MS);
    file.utimeSync(time, time);
  } catch {
    // Only a file's owner may set its time, and the write is valid without it.
  }
}

/** Moves a torn write to a file of its own. Returns a newline if the last record lacks one, or else an empty string. */
function repairTail(file: Deno.FsFile, { path, offset }: Tail): string {
  const { size } = file.statSync();
  if (size === 0 || readAt(file, size - 1, new Uint8Array(1))[0] === 0x0a) return "";
  for (const line of scanLines(file, { from: offset, to: size })) offset = line.offset + line.length;
  const rest = readAt(file, offset, new Uint8Array(size - offset));
  const tornAt = rest.lastIndexOf(0x0a) + 1;
  if (lineText(rest) === "") return "\n";
  writePrivate(`${path}.torn-${offset + tornAt}-${randomHex(4)}`, rest.subarray(tornAt));
  Deno.truncateSync(path, offset + tornAt);
  return tornAt === 0 && offset > 0 ? "\n" : "";
}

/** Writes a batch beside the log. Once this returns the batch is committed, and {@link finishBatch} appends it. */
export async function stageBatch(tail: Tail, chunks: AsyncIterable<readonly string[]>): Promise<void> {
  const draft = `${tail.path}.draft`;
  const discard = (): void => unlessMissing(() => Deno.removeSync(draft));
  discard();
  try {
    {
      using file = createPrivate(draft);
      writeAll(file, `${JSON.stringify({ version: BATCH_VERSION, offset: tail.offset })}\n`);
      for await (const lines of chunks) writeAll(file, `${lines.join("\n")}\n`);
      file.syncSync();
    }
    Deno.renameSync(draft, pendingPath(tail.path));
    syncDir(parentOf(tail.path));
  } finally {
    discard();
  }
}

/** Returns the path where a committed batch waits until all of it is in the log. */
export function pendingPath(logPath: string): string {
  return `${logPath}.pending`;
}

/**
 * Returns how many of a log's `size` bytes precede a pending batch. A reader that cannot finish the batch stops there,
 * so that it sees none of it.
 */
export function sizeBeforeBatch(path: string, size: number): number {
  using batch = unlessMissing(() => Deno.openSync(pendingPath(path)));
  const header = batch && scanLines(batch, { from: 0, to: batch.statSync().size }).next().value;
  const { offset } = parseLine(header?.text ?? "{}");
  return typeof offset === "number" ? Math.min(offset, size) : size;
}

/** Appends the lines of a committed batch that the log still lacks, if there is one. Safe to interrupt and repeat. */
export function finishBatch(path: string): void {
  {
    using batch = unlessMissing(() => Deno.openSync(pendingPath(path)));
    if (batch === undefined) return;
    const staged = scanLines(batch, { from: 0, to: batch.statSync().size });
    const { version, offset } = parseLine(staged.next().value?.text ?? "");
    if (version !== BATCH_VERSION || typeof offset !== "number") {
      throw new Failure("newer_format", `${pendingPath(path)} is not a version ${BATCH_VERSION} batch; upgrade Heddle`);
    }
    using log = openPrivate(path, { read: true });
    const { size } = log.statSync();
    let next = staged.next();
    // Another program may have appended in between, so the batch's lines that are in the log need not be its last
    // lines.
    for (const { text } of scanLines(log, { from: offset, to: size })) {
      if (text === next.value?.text) next = staged.next();
    }
    appendLines({ path, offset: Math.min(offset, size) }, remaining(next, staged));
  }
  Deno.removeSync(pendingPath(path));
  syncDir(parentOf(path));
}

function* remaining(next: IteratorResult<{ text: string }>, rest: Iterator<{ text: string }>): Generator<string> {
  for (; !next.done; next = rest.next()) yield next.value.text;
}

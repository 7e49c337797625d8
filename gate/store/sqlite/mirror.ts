// The JSONL file follows the evidence table. It is written after each commit, under the write lock, and never synced.
//
// | The file ends with                    | Which means                     | So                                  |
// |---------------------------------------|---------------------------------|-------------------------------------|
// | The table's last record               | All is well                     | Append                              |
// | An earlier record                     | A crash                         | Catch up from the table             |
// | Nothing                               | It was rotated                  | Go on from where the old one ended  |
// | Part of a line                        | A crash                         | Cut it off, then as above           |
// | A record that the table does not have | An older or another store       | Refuse: kills may have been undone  |
// | Something else                        | The wrong file                  | Refuse, and leave it alone          |
import { DirWatch } from "../../../host/dir_watch.ts";
import { Failure, unlessMissing } from "../../../host/failure.ts";
import { openPrivate, writeAll } from "../../../host/private_files.ts";
import { MAX_LINE_BYTES } from "../../../host/read_lines.ts";
import { type EvidenceBlock, type Head, seqOfLine } from "../../model/record.ts";
import type { WriteLock } from "./write_lock.ts";

/** How much one commit copies of a file that is far behind, so that admissions do not wait for all of it. */
const MAX_CATCH_UP_CHARS = 16 << 20;
const FIRST_TAIL_BYTES = 2048;
const NEWLINE = 10;
const LINE_START = '{"cid":"';

/** Keeps the JSONL file in sync with the evidence table. */
export class Mirror {
  readonly #path: string;
  readonly #dir: DirWatch;
  readonly #lock: WriteLock;
  #file: Deno.FsFile | undefined;
  /** The file's inode and size when it was last seen to end with record `seq`. */
  #synced = { inode: -1, size: -1, seq: -1 };

  constructor(path: string, lock: WriteLock) {
    this.#lock = lock;
    this.#path = path;
    this.#dir = new DirWatch(path);
  }

  /**
   * Appends the records that the file lacks, up to the table's last record, `headSeq`. Returns whether it caught up.
   * @throws {Failure} `store_unavailable` when the file has a record that the table lacks.
   */
  follow(headSeq: number, blocksAfter: (seq: number) => Iterable<EvidenceBlock>): boolean {
    if (this.#synced.seq === headSeq && this.#isUnchanged()) return true;
    const file = this.#reopen();
    const last = this.#lastRecord(file);
    const seq = last?.seq ?? this.#rotatedSeq(blocksAfter);
    this.#synced = { inode: file.statSync().ino ?? 0, size: file.seekSync(0, Deno.SeekMode.End), seq };
    let overlap = last?.line;
    let copiedChars = 0;
    for (const block of blocksAfter(last === undefined ? seq : seq - 1)) {
      const at = overlap === undefined ? 0 : block.lines.indexOf(overlap);
      if (at === -1) break;
      this.#write(block.lines.slice(at + (overlap?.length ?? 0)), block);
      overlap = undefined;
      if ((copiedChars += block.lines.length) > MAX_CATCH_UP_CHARS) break;
    }
    if (overlap === undefined) return this.#synced.seq === headSeq;
    this.#synced.seq = -1;
    throw new Failure(
      "store_unavailable",
      `'${this.#path}' ends with record ${last?.seq}, which the store does not have. If the store was put back from ` +
        "a copy, use `heddle gate restore`, which keeps later kills. If the file is another store's, move it away",
    );
  }

  /** Appends what has just been committed. A failure is left for the next `follow` to fix or report. */
  append(blocks: readonly EvidenceBlock[]): void {
    const last = blocks.at(-1);
    try {
      if (last !== undefined) this.#write(blocks.map((block) => block.lines).join(""), last);
    } catch {
      this.#synced.seq = -1;
    }
  }

  close(): void {
    this.#file?.close();
    this.#file = undefined;
  }

  /** Returns the last record of the previous, rotated file, or 0 if that is unknown or belongs to another history. */
  #rotatedSeq(blocksAfter: (seq: number) => Iterable<EvidenceBlock>): number {
    const mirrored = this.#lock.readMirrored();
    if (mirrored === undefined) return 0;
    const [block] = blocksAfter(mirrored.seq - 1);
    return block?.cid === mirrored.cid ? block.seq : 0;
  }

  #isUnchanged(): boolean {
    const { inode, size } = this.#synced;
    return this.#file?.seekSync(0, Deno.SeekMode.End) === size &&
      this.#dir.confirm(() => (unlessMissing(() => Deno.statSync(this.#path))?.ino ?? -1) === inode);
  }

  #reopen(): Deno.FsFile {
    this.close();
    return this.#file = openPrivate(this.#path, { read: true, append: true });
  }

  #write(lines: string, last: Head): void {
    const bytes = encoder.encode(lines);
    writeAll(this.#file ?? this.#reopen(), bytes);
    this.#synced = { inode: this.#synced.inode, size: this.#synced.size + bytes.length, seq: last.seq };
    if (bytes.length > 0) this.#lock.writeMirrored(last);
  }

  #lastRecord(file: Deno.FsFile): { line: string; seq: number } | undefined {
    const size = file.seekSync(0, Deno.SeekMode.End);
    const { line, torn } = readTail(file, size) ?? this.#refuseForeign();
    const seq = seqOfLine(line);
    // A power cut can leave zeros where the end of the file should be.
    const [tornStart = ""] = new TextDecoder().decode(torn.subarray(0, LINE_START.length)).split("\0");
    if ((line !== "" && seq === undefined) || !LINE_START.startsWith(tornStart)) this.#refuseForeign();
    if (torn.length > 0) Deno.truncateSync(this.#path, size - torn.length);
    return line === "" ? undefined : { line, seq: Number(seq) };
  }

  #refuseForeign(): never {
    throw new Failure("store_unavailable", `'${this.#path}' does not end with evidence; move it away`);
  }
}

const encoder = new TextEncoder();

/** Returns the last whole line of a file and the bytes after it, or undefined when they are too long to be evidence. */
function readTail(file: Deno.FsFile, size: number): { line: string; torn: Uint8Array } | undefined {
  for (let span = Math.min(size, FIRST_TAIL_BYTES); span <= MAX_LINE_BYTES; span = Math.min(size, span * 8)) {
    const tail = new Uint8Array(span);
    file.seekSync(size - span, Deno.SeekMode.Start);
    for (let filled = 0; filled < span;) filled += file.readSync(tail.subarray(filled)) ?? span;
    const end = tail.lastIndexOf(NEWLINE) + 1;
    const start = tail.subarray(0, Math.max(0, end - 1)).lastIndexOf(NEWLINE) + 1;
    if (start > 0 || span === size) {
      return { line: new TextDecoder().decode(tail.subarray(start, end)), torn: tail.subarray(end) };
    }
  }
  return undefined;
}

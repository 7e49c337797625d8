// Reading the JSONL file from a given record. It may begin anywhere, since it is rotated and archived.
import { unlessMissing } from "../../../host/failure.ts";
import { linesBetween } from "../../../host/read_lines.ts";
import { seqOfLine } from "../../model/record.ts";

const PROBE_BYTES = 4096;
const NEWLINE = 10;

/** The JSONL file as it was when it was opened, whatever is appended to it or put in its place. */
export class JsonlFile implements Disposable {
  readonly file: Deno.FsFile | undefined;
  readonly size: number;
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
    this.file = unlessMissing(() => Deno.openSync(path));
    this.size = this.file?.seekSync(0, Deno.SeekMode.End) ?? 0;
  }

  /** The whole lines that follow a record. */
  *linesAfter(seq: number): Generator<string, undefined> {
    if (this.file !== undefined) {
      yield* linesBetween(this.file, this.offsetAfter(seq), this.size, { name: `'${this.#path}'` });
    }
  }

  /**
   * Finds the offset of the first line after a record, by binary search. A line that is not a record counts as later.
   */
  offsetAfter(seq: number): number {
    if (seq === 0) return 0;
    let [low, high] = [0, this.size];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const start = this.#lineStartFrom(middle);
      if ((seqOfLine(new TextDecoder().decode(this.#read(start))) ?? Infinity) > seq) high = middle;
      else low = start + 1;
    }
    return this.#lineStartFrom(low);
  }

  [Symbol.dispose](): void {
    this.file?.close();
  }

  #lineStartFrom(offset: number): number {
    if (offset === 0) return 0;
    for (let at = offset - 1; at < this.size; at += PROBE_BYTES) {
      const end = this.#read(at).indexOf(NEWLINE);
      if (end !== -1) return at + end + 1;
    }
    return this.size;
  }

  #read(offset: number): Uint8Array {
    const bytes = new Uint8Array(Math.min(PROBE_BYTES, this.size - offset));
    this.file?.seekSync(offset, Deno.SeekMode.Start);
    return bytes.subarray(0, this.file?.readSync(bytes) ?? 0);
  }
}

import { Failure, unlessMissing } from "./failure.ts";

const CHUNK_BYTES = 1 << 16;
/** Far above any record of evidence, and small enough to hold in memory. */
export const MAX_LINE_BYTES = 64 << 20;

/**
 * Yields the complete lines that a file has at the time of the call, in bounded memory. A missing file has none. Text
 * after the last newline is skipped as a write in progress, unless `finished` is set.
 * @throws {Failure} `too_large` at a line longer than {@link MAX_LINE_BYTES}.
 */
export function readLines(path: string, { finished = false } = {}): Generator<string, undefined> {
  return linesUpTo(path, unlessMissing(() => Deno.statSync(path))?.size ?? 0, finished);
}

function* linesUpTo(path: string, size: number, finished: boolean): Generator<string, undefined> {
  if (size === 0) return;
  using file = Deno.openSync(path);
  yield* linesBetween(file, 0, size, { finished, name: `'${path}'` });
}

/** As {@link readLines}, for the bytes of an open file from `start` up to `end`. */
export function* linesBetween(
  file: Deno.FsFile,
  start: number,
  end: number,
  { finished = false, name = "a file" } = {},
): Generator<string, undefined> {
  file.seekSync(start, Deno.SeekMode.Start);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const chunk = new Uint8Array(CHUNK_BYTES);
  let partial = "";
  for (
    let left = end - start, count;
    left > 0 && (count = file.readSync(chunk.subarray(0, left))) !== null;
    left -= count
  ) {
    const lines = decoder.decode(chunk.subarray(0, count), { stream: true }).split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    yield* lines;
    if (partial.length > MAX_LINE_BYTES) {
      throw new Failure("too_large", `${name} has a line longer than ${MAX_LINE_BYTES} bytes`);
    }
  }
  if (finished && partial !== "") yield partial;
}

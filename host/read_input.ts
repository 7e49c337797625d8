import { Failure, messageOf } from "./failure.ts";

const CHUNK_BYTES = 1 << 16;

/**
 * Reads a file that a user named, or standard input for `/dev/stdin`, as UTF-8. A byte order mark is dropped,
 * unless `keepBom` is set.
 * @throws {Failure} `bad_request` when it is unreadable, larger than `maxBytes` or not UTF-8.
 */
export function readInput(path: string, maxBytes: number, { keepBom = false } = {}): string {
  const sink = textSink(maxBytes, keepBom);
  try {
    // Opening /dev/stdin fails when it is a socket, as it is under a Node parent.
    using file = path === "/dev/stdin" ? undefined : Deno.openSync(path);
    while (sink.take((file ?? Deno.stdin).readSync(sink.chunk)));
    return sink.text();
  } catch (error) {
    throw new Failure("bad_request", `cannot read '${path}': ${reason(error)}`, { cause: error });
  }
}

/**
 * As {@link readInput} for standard input, but timers run while it waits.
 * @throws {Failure} `bad_request`.
 */
export async function readStdin(maxBytes: number): Promise<string> {
  const sink = textSink(maxBytes);
  try {
    while (sink.take(await Deno.stdin.read(sink.chunk)));
    return sink.text();
  } catch (error) {
    throw new Failure("bad_request", `cannot read standard input: ${reason(error)}`, { cause: error });
  }
}

/**
 * Decodes bytes that were read from `path`, as {@link readInput} does.
 * @throws {Failure} `bad_request` when they are not UTF-8.
 */
export function decodeInput(bytes: Uint8Array, path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (error) {
    throw new Failure("bad_request", `cannot read '${path}': ${reason(error)}`, { cause: error });
  }
}

/**
 * Returns a buffer that collects text. Call `take` with the result of each read into `chunk`; it returns false at the
 * end of the input.
 */
function textSink(
  maxBytes: number,
  keepBom = false,
): { chunk: Uint8Array; take(count: number | null): boolean; text(): string } {
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: keepBom });
  const chunk = new Uint8Array(CHUNK_BYTES);
  let text = "";
  let totalBytes = 0;
  function take(count: number | null): boolean {
    if (count === null) return false;
    if ((totalBytes += count) > maxBytes) throw new Error(`it is larger than the limit of ${maxBytes} bytes`);
    text += decoder.decode(chunk.subarray(0, count), { stream: true });
    return true;
  }
  return { chunk, take, text: () => text + decoder.decode() };
}

function reason(error: unknown): string {
  if (error instanceof Deno.errors.NotFound) return "no such file";
  return error instanceof TypeError ? "it is not UTF-8 text; save it as UTF-8" : messageOf(error);
}

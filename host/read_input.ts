import { Failure, messageOf } from "./failure.ts";

const CHUNK_BYTES = 1 << 16;

/**
 * Reads a file that a user named, or standard input for `/dev/stdin`, as UTF-8 without its byte order mark.
 * @throws {Failure} `bad_request` when it is unreadable, larger than `maxBytes` or not UTF-8.
 */
export function readInput(path: string, maxBytes: number): string {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const chunk = new Uint8Array(CHUNK_BYTES);
  try {
    // Opening /dev/stdin fails when it is a socket, as it is under a Node parent.
    using file = path === "/dev/stdin" ? undefined : Deno.openSync(path);
    let text = "";
    let totalBytes = 0;
    for (let count; (count = (file ?? Deno.stdin).readSync(chunk)) !== null;) {
      if ((totalBytes += count) > maxBytes) throw new Error(`it is larger than the limit of ${maxBytes} bytes`);
      text += decoder.decode(chunk.subarray(0, count), { stream: true });
    }
    return text + decoder.decode();
  } catch (error) {
    throw new Failure("bad_request", `cannot read '${path}': ${reason(error)}`, { cause: error });
  }
}

function reason(error: unknown): string {
  if (error instanceof Deno.errors.NotFound) return "no such file";
  return error instanceof TypeError ? "it is not UTF-8 text; save it as UTF-8" : messageOf(error);
}

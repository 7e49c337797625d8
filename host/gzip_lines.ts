/** Compressed input is fed in pieces of this size, which bounds what each piece can expand to. */
const PIECE_BYTES = 1 << 14;

/**
 * Yields the lines of gzipped text in batches, without their newlines. Text after the last newline is dropped.
 * @throws {TypeError} when the bytes are not complete gzip data.
 */
export async function* gunzipLines(bytes: Uint8Array<ArrayBuffer>): AsyncGenerator<string[]> {
  function* pieces(): Generator<Uint8Array<ArrayBuffer>> {
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield bytes.subarray(at, at + PIECE_BYTES);
  }
  const decoder = new TextDecoder();
  let partial = "";
  for await (const chunk of ReadableStream.from(pieces()).pipeThrough(new DecompressionStream("gzip"))) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    yield lines;
  }
}

import { Failure } from "./failure.ts";

/**
 * Reads another program's output as text. `who` names that program in the error.
 * @throws {Failure} `too_large` as soon as there is more than `maxBytes`, having closed the stream.
 */
export async function readReply(
  stream: ReadableStream<Uint8Array> | null,
  who: string,
  maxBytes: number,
): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  let totalBytes = 0;
  for await (const chunk of stream ?? []) {
    if ((totalBytes += chunk.length) > maxBytes) {
      throw new Failure("too_large", `${who} sent more than the limit of ${maxBytes} bytes`);
    }
    text += decoder.decode(chunk, { stream: true });
  }
  return text + decoder.decode();
}

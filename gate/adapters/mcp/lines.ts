// Messages as lines on a byte stream.
import { Buffer } from "node:buffer";
import type { Readable, Writable } from "node:stream";
import { Failure } from "../../../host/failure.ts";
import { type Bytes, type Frame, MAX_FRAME_BYTES } from "./frame.ts";
import type { Peer } from "./peer.ts";

const NEWLINE = 10;
const LINE_END = Uint8Array.of(NEWLINE);
/** How many bytes may be queued for reading or writing before the sender has to wait. */
const MAX_QUEUED_BYTES = 1 << 20;

/**
 * Calls `take` with a stream's complete lines as they arrive, and resolves when the stream ends. While `take` is
 * running, more lines are buffered.
 * @throws {Failure} `bad_request` for a line past the limit, naming `who` sent it.
 */
export async function readStreamLines(stream: Readable, who: string, take: (lines: Bytes[]) => unknown): Promise<void> {
  const split = lineSplitter(who);
  let chunks: Buffer<ArrayBuffer>[] = [];
  let queuedBytes = 0;
  let hasEnded = false;
  let wake = (): void => {};
  stream.on("data", (chunk: Buffer<ArrayBuffer>) => {
    chunks.push(chunk);
    if ((queuedBytes += chunk.length) > MAX_QUEUED_BYTES) stream.pause();
    wake();
  });
  for (const event of ["end", "close", "error"]) stream.on(event, () => (hasEnded = true, wake()));
  while (chunks.length > 0 || !hasEnded) {
    if (chunks.length === 0) await new Promise<void>((resolve) => wake = resolve);
    const lines = chunks.flatMap(split);
    if (queuedBytes > MAX_QUEUED_BYTES) stream.resume();
    [chunks, queuedBytes] = [[], 0];
    if (lines.length > 0) await take(lines);
  }
  await take(split(Buffer.from(LINE_END)));
}

function lineSplitter(who: string): (chunk: Buffer<ArrayBuffer>) => Bytes[] {
  let parts: Bytes[] = [];
  let partBytes = 0;
  return (chunk) => {
    const lines: Bytes[] = [];
    for (let start = 0, end; start < chunk.length; start = end + 1) {
      end = chunk.indexOf(NEWLINE, start);
      if (end === -1) end = chunk.length;
      const part = new Uint8Array(chunk.buffer, chunk.byteOffset + start, end - start);
      parts.push(part);
      if ((partBytes += part.length) >= MAX_FRAME_BYTES) {
        throw new Failure("bad_request", `the ${who} sent a message of more than ${MAX_FRAME_BYTES >> 20} MiB`);
      }
      if (end === chunk.length) break;
      if (partBytes > 0) lines.push(parts.length === 1 ? part : Buffer.concat(parts));
      [parts, partBytes] = [[], 0];
    }
    return lines;
  };
}

/** Writes messages as lines. Those that are sent in one turn of the event loop share a write. */
export class LineWriter implements Peer {
  /** Resolves if a write fails, which means that the reader has gone. Later messages are dropped. */
  readonly broken: Promise<void>;
  readonly #stream: Writable;
  #queue: Bytes[] = [];
  #queuedBytes = 0;
  #emptied: PromiseWithResolvers<void> | undefined;

  constructor(stream: Writable) {
    this.broken = new Promise((resolve) => stream.on("error", () => resolve()));
    this.#stream = stream;
  }

  send({ bytes }: Frame): void {
    if (this.#queue.length === 0) Promise.resolve().then(() => this.#flush());
    this.#queue.push(bytes, LINE_END);
    this.#queuedBytes += bytes.length + 1;
  }

  backlog(): Promise<void> | undefined {
    return this.#queuedBytes > MAX_QUEUED_BYTES ? this.flushed() : undefined;
  }

  /** Resolves once nothing is left to write. */
  flushed(): Promise<void> {
    return this.#queuedBytes === 0 ? Promise.resolve() : (this.#emptied ??= Promise.withResolvers()).promise;
  }

  #flush(): void {
    const bytes = Buffer.concat(this.#queue);
    const { length } = bytes;
    this.#queue = [];
    this.#stream.write(bytes, () => {
      if ((this.#queuedBytes -= length) > 0) return;
      this.#emptied?.resolve();
      this.#emptied = undefined;
    });
  }
}

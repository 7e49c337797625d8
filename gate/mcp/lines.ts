// Messages as lines on a byte stream.
import { Buffer } from "node:buffer";
import { Failure } from "../../host/failure.ts";
import { type Frame, MAX_FRAME_BYTES } from "./frame.ts";
import type { Peer } from "./peer.ts";

const NEWLINE = 10;
const LINE_END = Uint8Array.of(NEWLINE);
const READ_BYTES = 256 << 10;
/** How much may wait to be written before whoever sends it is made to wait. */
const MAX_QUEUED_BYTES = 1 << 20;

/** Reads into a buffer, and gives the count, or null at the end. */
export type Read = (into: Uint8Array) => Promise<number | null>;

/**
 * Hands on the whole lines of each read, and reads no more until they have been taken.
 * @throws {Failure} `bad_request` for a line past the limit, naming `who` sent it.
 */
export async function readLines(read: Read, who: string, take: (lines: Uint8Array[]) => unknown): Promise<void> {
  const chunk = Buffer.allocUnsafeSlow(READ_BYTES);
  let parts: Uint8Array[] = [];
  let partBytes = 0;
  const keep = (part: Uint8Array): void => {
    if ((partBytes += part.length) >= MAX_FRAME_BYTES) {
      throw new Failure("bad_request", `the ${who} sent a message of more than ${MAX_FRAME_BYTES >> 20} MiB`);
    }
    parts.push(part);
  };
  for (let count; (count = await read(chunk)) !== null;) {
    const bytes = Buffer.from(chunk.subarray(0, count));
    const lines: Uint8Array[] = [];
    let start = 0;
    for (let end; (end = bytes.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
      const last = bytes.subarray(start, end);
      keep(last);
      if (partBytes > 0) lines.push(parts.length === 1 ? last : Buffer.concat(parts));
      parts = [];
      partBytes = 0;
    }
    if (start < count) keep(bytes.subarray(start));
    if (lines.length > 0) await take(lines);
  }
  if (partBytes > 0) await take([Buffer.concat(parts)]);
}

/** Writes messages as lines. Those that are sent in one turn share a write. */
export class LineWriter implements Peer {
  /** Resolves if a write fails, which means that the reader has gone. Later messages are dropped. */
  readonly broken: Promise<void>;
  readonly #write: (bytes: Uint8Array) => Promise<number>;
  readonly #break: () => void;
  #queue: Uint8Array[] = [];
  #queuedBytes = 0;
  #flushing: Promise<void> | undefined;

  constructor(write: (bytes: Uint8Array) => Promise<number>) {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.broken = promise;
    this.#break = resolve;
    this.#write = write;
  }

  send({ bytes }: Frame): void {
    this.#queue.push(bytes, LINE_END);
    this.#queuedBytes += bytes.length + 1;
    this.#flushing ??= this.#flush();
  }

  backlog(): Promise<void> | undefined {
    return this.#queuedBytes > MAX_QUEUED_BYTES ? this.#flushing : undefined;
  }

  /** Resolves once nothing is left to write. */
  async flushed(): Promise<void> {
    await this.#flushing;
  }

  async #flush(): Promise<void> {
    await undefined;
    while (this.#queue.length > 0) {
      const bytes = Buffer.concat(this.#queue);
      this.#queue = [];
      try {
        for (let at = 0; at < bytes.length;) at += await this.#write(bytes.subarray(at));
      } catch {
        this.#break();
      }
      this.#queuedBytes -= bytes.length;
    }
    this.#flushing = undefined;
  }
}

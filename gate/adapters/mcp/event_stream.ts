import { Buffer } from "node:buffer";
import type { Frame } from "./frame.ts";

const MAX_QUEUED_BYTES = 1 << 20;
/** The largest message that is copied into one write. Above this size, the copy costs more than two extra writes. */
const MAX_JOINED_BYTES = 1 << 16;
/** Some hosts give up on a stream that has been silent for a minute. */
const KEEP_ALIVE_MS = 15_000;

const encoder = new TextEncoder();
const START = encoder.encode("event: message\ndata: ");
const END = encoder.encode("\n\n");

/** The body of an HTTP response on which messages are sent as events. */
export class EventStream {
  readonly #body: ReadableStream<Uint8Array>;
  readonly #keepAlive = setInterval(() => this.#comment(), KEEP_ALIVE_MS);
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #room: PromiseWithResolvers<void> | undefined;

  /** `onGone` is called if the client hangs up first. */
  constructor(onGone: () => void) {
    this.#body = new ReadableStream<Uint8Array>({
      start: (controller) => void (this.#controller = controller),
      pull: () => this.#makeRoom(),
      cancel: () => {
        const wasOpen = this.#controller !== undefined;
        this.#controller = undefined;
        this.close();
        if (wasOpen) onGone();
      },
    }, { highWaterMark: MAX_QUEUED_BYTES, size: (chunk) => chunk.length });
    // Send a comment now, because the headers are sent only with the first bytes of the body.
    this.#comment();
  }

  response(headers: Record<string, string>): Response {
    const streaming = { "content-type": "text/event-stream", "cache-control": "no-cache, no-transform" };
    return new Response(this.#body, { headers: { ...streaming, "x-accel-buffering": "no", ...headers } });
  }

  send({ bytes }: Frame): void {
    const parts = [START, bytes, END];
    for (const part of bytes.length > MAX_JOINED_BYTES ? parts : [Buffer.concat(parts)]) {
      this.#controller?.enqueue(part);
    }
  }

  /** Returns a promise to wait on if the client's queue is full, or else undefined. */
  backlog(): Promise<void> | undefined {
    return (this.#controller?.desiredSize ?? 1) > 0 ? undefined : (this.#room ??= Promise.withResolvers()).promise;
  }

  close(): void {
    clearInterval(this.#keepAlive);
    this.#controller?.close();
    this.#controller = undefined;
    this.#makeRoom();
  }

  #comment(): void {
    this.#controller?.enqueue(encoder.encode(":\n\n"));
  }

  #makeRoom(): void {
    this.#room?.resolve();
    this.#room = undefined;
  }
}

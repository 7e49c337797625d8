// Reading messages from HTTP bodies, within the limit on a message's size.
import { Buffer } from "node:buffer";
import { createParser } from "eventsource-parser";
import { Failure } from "../../../host/failure.ts";
import { type Bytes, MAX_FRAME_BYTES } from "./frame.ts";

/** The position in an event stream, for resuming after a disconnect. */
export interface StreamPosition {
  lastEventId?: string;
  retryMs?: number;
}

/**
 * Reads a whole body.
 * @throws {Failure} `bad_request` as soon as it passes the limit.
 */
export async function readWhole(body: ReadableStream<Uint8Array> | null): Promise<Bytes> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    if ((bytes += chunk.length) >= MAX_FRAME_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/**
 * Yields the data of the events in each chunk of an event stream. It keeps `position` up to date.
 * @throws {Failure} `bad_request` for an event past the limit.
 */
export async function* readEvents(
  body: ReadableStream<Uint8Array> | null,
  position: StreamPosition,
): AsyncGenerator<Bytes[]> {
  // The parser is given a character for each byte, so that bytes which are not UTF-8 corrupt only their own event.
  const events: Bytes[] = [];
  const parser = createParser({
    maxBufferSize: MAX_FRAME_BYTES,
    onEvent({ id, event = "message", data }) {
      position.lastEventId = id ?? position.lastEventId;
      if (event === "message" && data !== "") events.push(Buffer.from(data, "latin1"));
    },
    onRetry: (retryMs) => position.retryMs = retryMs,
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw tooLarge();
    },
  });
  for await (const chunk of body ?? []) {
    parser.feed(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString("latin1"));
    if (events.length > 0) yield events.splice(0);
  }
}

function tooLarge(): Failure {
  return new Failure("bad_request", `the message is larger than ${MAX_FRAME_BYTES >> 20} MiB`);
}

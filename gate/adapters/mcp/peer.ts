// The interfaces that a transport implements for `McpSession`.
import { type Bytes, type Frame, type Id, readServerFrame } from "./frame.ts";
import { note } from "./gating.ts";
import { errorReply, RPC_CODES } from "./refusals.ts";

/** One side of a conversation. */
export interface Peer {
  /** Queues a message. `about` is the client's request that it belongs to, where a transport knows that. */
  send(frame: Frame, about?: Id): void;
  /** Returns a promise to wait on if too much is queued, or else undefined. */
  backlog(): Promise<void> | undefined;
}

/** The side that has the tools. */
export interface Server extends Peer {
  /** Resolves when the server has gone and all its messages have been handled. The value is the error, if it failed. */
  readonly ended: Promise<Error | undefined>;
  /** Gives it a moment to answer what it has been sent, then ends it. */
  close(): Promise<void>;
}

/** Is called with a server's messages in order. No more are read from that stream until it resolves. */
export type Receive = (frames: readonly Frame[], about?: Id) => Promise<void>;

/** Starts a server, or connects to one. */
export type Connect = (receive: Receive) => Server;

/**
 * Parses a message from a server. Anything else, such as a stray log line, goes to stderr. An answer that cannot be
 * parsed is replaced by an error reply, so that the client does not wait for it.
 */
export function messageIn(bytes: Bytes): Frame[] {
  const frame = readServerFrame(bytes);
  if (!("fault" in frame)) return [frame];
  const start = new TextDecoder().decode(bytes.subarray(0, 200)).trim();
  if (start !== "") note(`dropped from the server, as ${frame.fault}: ${start}`);
  const reason = `the server's answer was dropped, as ${frame.fault}; the request may have taken effect`;
  return frame.id === undefined ? [] : [errorReply(frame.id, RPC_CODES.internal, reason)];
}

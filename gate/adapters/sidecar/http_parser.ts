import { Buffer } from "node:buffer";
import { createRequire } from "node:module";
import { MAX_REQUEST_BYTES, type Reply, type RequestHead } from "./http.ts";

/** The callbacks that a parser calls for each request. */
export interface ParserEvents {
  begin(): void;
  head(head: RequestHead, keepAlive: boolean): void;
  body(chunk: Uint8Array): void;
  end(): void;
}

/** Turns a connection's bytes into events. */
export interface Parser {
  /** Parses more bytes. Returns the reason if they are not HTTP, after which the parser cannot be used. */
  feed(chunk: Uint8Array): string | undefined;
  close(): void;
}

const MAX_REPLY_BYTES = 16 << 20;

// The parser under node:http has no published types. The runtime is pinned, and the sidecar's tests cover this use.
const { HTTPParser, methods } = createRequire(import.meta.url)("node:_http_common");

/** A strict parser of HTTP requests. */
export function requestParser(events: ParserEvents): Parser {
  const parser = new HTTPParser();
  // A long head is handed over in parts.
  let early: { headers: string[]; target: string } | undefined;
  parser.initialize(HTTPParser.REQUEST, {}, MAX_REQUEST_BYTES);
  parser[HTTPParser.kOnMessageBegin] = events.begin;
  parser[HTTPParser.kOnHeaders] = (headers: string[], target: string): void => {
    early = { headers: [...early?.headers ?? [], ...headers], target: (early?.target ?? "") + target };
  };
  parser[HTTPParser.kOnHeadersComplete] = (
    ...[, , last, method, target, , , , keepAlive]: [0, 0, string[]?, number?, string?, 0?, 0?, 0?, boolean?]
  ): number => {
    const headers = early === undefined ? last ?? [] : [...early.headers, ...last ?? []];
    for (let at = 0; at < headers.length; at += 2) headers[at] = headers[at]?.toLowerCase() ?? "";
    events.head({ method: methods[method ?? -1], target: early?.target || target || "", headers }, keepAlive === true);
    early = undefined;
    return 0;
  };
  parser[HTTPParser.kOnBody] = events.body;
  parser[HTTPParser.kOnMessageComplete] = events.end;
  return {
    feed(chunk: Uint8Array): string | undefined {
      const result = parser.execute(chunk);
      if (typeof result !== "number") return String(result.reason ?? result.message);
      return result < chunk.length ? "the protocol cannot be changed" : undefined;
    },
    close: () => parser.close(),
  };
}

/** A parser of HTTP replies. `feed` returns false when the bytes are not HTTP, or a reply is too large. */
export function replyParser(onReply: (reply: Reply) => void): { feed(chunk: Uint8Array): boolean; close(): void } {
  const parser = new HTTPParser();
  let reply: { status: number; reason?: string; chunks: Buffer[]; bytes: number } = { status: 0, chunks: [], bytes: 0 };
  parser.initialize(HTTPParser.RESPONSE, {});
  parser[HTTPParser.kOnHeadersComplete] = (
    ...[, , headers = [], , , status = 0]: [0, 0, string[]?, 0?, 0?, number?]
  ) => {
    const at = headers.indexOf("x-heddle-reason");
    reply = { status, reason: at === -1 ? undefined : headers[at + 1], chunks: [], bytes: 0 };
    return 0;
  };
  parser[HTTPParser.kOnBody] = (chunk: Buffer): void => void (reply.chunks.push(chunk), reply.bytes += chunk.length);
  parser[HTTPParser.kOnMessageComplete] = (): void => {
    const { status, reason, chunks } = reply;
    onReply({ status, reason, body: String(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)) });
  };
  return {
    feed: (chunk) => parser.execute(chunk) === chunk.length && reply.bytes <= MAX_REPLY_BYTES,
    close: () => parser.close(),
  };
}

// One HTTP/1.1 connection, on the runtime's own parser (llhttp). Deno.serve drops callers that half-close, and
// node:http spends more on a request than the whole admission does.
import { Buffer } from "node:buffer";
import type { Socket } from "node:net";
import { nextTick } from "node:process";
import { printable } from "../../../host/output.ts";
import { type Handler, MAX_REQUEST_BYTES, refusal, type Reply, type RequestHead } from "./http.ts";
import { type Parser, requestParser } from "./http_parser.ts";

/** How long a whole request may take to arrive, and a last reply to leave. */
const REQUEST_TIMEOUT_MS = 5000;
/** How long a connection is kept with nothing to do. */
const IDLE_TIMEOUT_MS = 75_000;
/** How many requests of one connection are served at once before it has to wait. */
const MAX_PIPELINED = 64;
/** The most bytes that large requests hold, over all connections. */
const MAX_LARGE_BYTES = 128 << 20;
const MAX_REASON_CHARS = 400;

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
/** A reason of our own spares each connection the making of an exception. */
const GONE = "the caller has gone";
const NO_BODY = new Uint8Array();

/** What the connections of one listener share. */
export interface Shared {
  readonly handler: Handler;
  largeBytes: number;
  /** A coarse clock, which is cheaper to read than the real one. */
  nowMs: number;
}

/** Reads requests from a socket, and answers them in order. */
export class Connection {
  readonly #socket: Socket;
  readonly #shared: Shared;
  readonly #parser: Parser;
  readonly #gone = new AbortController();
  /** A place for each request that has not been answered, holding the reply once there is one. */
  readonly #replies: { reply?: Reply }[] = [];
  /** The request that is arriving. */
  #incoming: { head: RequestHead; keepAlive: boolean; chunks: Uint8Array[]; large: boolean } | undefined;
  #incomingLargeBytes = 0;
  /** Whether part of a request has come, or none has yet. */
  #reading = true;
  #closing = false;
  #sinceMs: number;

  constructor(socket: Socket, shared: Shared) {
    this.#socket = socket;
    this.#shared = shared;
    this.#sinceMs = shared.nowMs;
    this.#parser = requestParser({
      begin: () => this.#startClock(true),
      head: (head, keepAlive) => this.#onHead(head, keepAlive),
      body: (chunk) => this.#onBody(chunk),
      end: () => this.#onEnd(),
    });
    socket.on("data", (chunk: Buffer) => this.#onData(chunk));
    socket.on("end", () => this.finish());
    socket.on("drain", () => this.#flush());
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      this.#gone.abort(GONE);
      this.#dropIncoming();
      this.#parser.close();
    });
  }

  /** Whether closing it would cost nobody an answer. */
  get isIdle(): boolean {
    return this.#replies.length === 0;
  }

  /** Takes no more requests, releases held calls, answers what has been asked, and closes. */
  finish(): void {
    this.#gone.abort(GONE);
    if (this.#incoming !== undefined) this.#refuse("the request ended before its body did");
    this.#closing = true;
    this.#flush();
  }

  /** Closes a connection that has taken too long. */
  checkTime(): void {
    if (!this.isIdle) return;
    const waitedMs = this.#shared.nowMs - this.#sinceMs;
    if (waitedMs <= (this.#reading || this.#closing ? REQUEST_TIMEOUT_MS : IDLE_TIMEOUT_MS)) return;
    if (this.#reading && !this.#closing) this.#refuse(`no whole request came within ${REQUEST_TIMEOUT_MS} ms`, 408);
    else this.destroy();
  }

  destroy(): void {
    this.#socket.destroy();
  }

  #startClock(reading: boolean): void {
    this.#reading = reading;
    this.#sinceMs = this.#shared.nowMs;
  }

  #onData(chunk: Buffer): void {
    if (this.#closing) return;
    const problem = this.#parser.feed(chunk);
    // What follows a whole request's body is ignored, as DeadBolt ignores it.
    if (problem !== undefined && (this.isIdle || this.#incoming !== undefined)) this.#refuse(`not HTTP: ${problem}`);
    else if (problem !== undefined) this.#closing = true;
    if (this.#replies.length > MAX_PIPELINED || this.#socket.writableNeedDrain) this.#socket.pause();
  }

  #onHead(head: RequestHead, keepAlive: boolean): void {
    if (this.#closing) return;
    const { headers } = head;
    let bytes = head.target.length;
    let expectsContinue = false;
    for (let at = 0; at < headers.length; at += 2) {
      const name = headers[at] ?? "";
      const value = headers[at + 1] ?? "";
      if (name === "transfer-encoding") return this.#refuse("send Content-Length, not Transfer-Encoding");
      if (name === "expect") expectsContinue = true;
      bytes += name.length + value.length + ": \r\n".length + (name === "content-length" ? Number(value) : 0);
    }
    const large = bytes > MAX_REQUEST_BYTES;
    const maxBytes = large ? this.#shared.handler.maxBytes(head) : MAX_REQUEST_BYTES;
    if (bytes > maxBytes) return this.#refuse(`the request is larger than the limit of ${maxBytes} bytes`, 413);
    if (expectsContinue && this.isIdle) this.#socket.write("HTTP/1.1 100 Continue\r\n\r\n");
    this.#incoming = { head, keepAlive, chunks: [], large };
  }

  #onBody(chunk: Uint8Array): void {
    this.#incoming?.chunks.push(chunk);
    if (!this.#incoming?.large) return;
    this.#incomingLargeBytes += chunk.length;
    if ((this.#shared.largeBytes += chunk.length) > MAX_LARGE_BYTES) {
      this.#refuse("too many large requests at once", 413);
    }
  }

  #onEnd(): void {
    if (this.#incoming === undefined) return;
    const { head: { method, target, headers }, keepAlive, chunks } = this.#incoming;
    let body: string;
    try {
      body = decoder.decode(chunks.length > 1 ? Buffer.concat(chunks) : chunks[0] ?? NO_BODY);
    } catch {
      return this.#refuse("the body is not UTF-8");
    }
    const largeBytes = this.#incomingLargeBytes;
    const place: { reply?: Reply } = {};
    this.#incoming = undefined;
    this.#incomingLargeBytes = 0;
    this.#reading = false;
    this.#closing ||= !keepAlive;
    this.#replies.push(place);
    this.#shared.handler.handle({ method, target, headers, body, gone: this.#gone.signal }).then((reply) => {
      this.#shared.largeBytes -= largeBytes;
      place.reply = reply;
      // Requests that shared a commit share a write. A tick comes after all their promises, however long each chain.
      if (this.#replies.length > 1) nextTick(() => this.#flush());
      else this.#flush();
    });
  }

  #dropIncoming(): void {
    this.#shared.largeBytes -= this.#incomingLargeBytes;
    this.#incomingLargeBytes = 0;
    this.#incoming = undefined;
  }

  #refuse(reason: string, status = 400): void {
    this.#dropIncoming();
    if (this.#closing) return;
    this.#closing = true;
    this.#replies.push({ reply: { ...refusal("bad_request", reason), status } });
    this.#flush();
  }

  #flush(): void {
    const socket = this.#socket;
    let text = "";
    for (let reply; (reply = this.#replies[0]?.reply) !== undefined;) {
      this.#replies.shift();
      text += format(reply, this.#closing && this.isIdle);
      this.#sinceMs = this.#shared.nowMs;
    }
    if (text !== "" && socket.writable) socket.write(text);
    if (this.#closing && this.isIdle && socket.writable) socket.end();
    if (socket.isPaused() && this.#replies.length <= MAX_PIPELINED && !socket.writableNeedDrain) socket.resume();
  }
}

const PHRASES: Record<number, string> = { 200: "OK", 401: "Unauthorized", 403: "Forbidden", 404: "Not Found" };

function format({ status, body, reason, contentType = "application/json" }: Reply, last: boolean): string {
  const why = reason === undefined ? "" : `x-heddle-reason: ${headerValue(reason)}\r\n`;
  return `HTTP/1.1 ${status} ${PHRASES[status] ?? "Refused"}\r\ncontent-type: ${contentType}\r\n` +
    `content-length: ${Buffer.byteLength(body)}\r\n${why}connection: ${last ? "close" : "keep-alive"}\r\n\r\n${body}`;
}

function headerValue(text: string): string {
  return printable(text.slice(0, MAX_REASON_CHARS)).replace(/[^ -~]/g, "?");
}

// One HTTP/1.1 connection, on the runtime's own parser (llhttp). Deno.serve drops callers that half-close, and
// node:http spends more on a request than the whole admission does.
import { Buffer } from "node:buffer";
import type { Socket } from "node:net";
import { nextTick } from "node:process";
import { measureJson } from "../../../seal/json.ts";
import { formatReply } from "./format_reply.ts";
import { type Handler, MAX_REQUEST_BYTES, refusal, type Reply, type RequestHead } from "./http.ts";
import { type Parser, requestParser } from "./http_parser.ts";
import { type Release, type Rooms, weigh } from "./room.ts";

/** How long a whole request may take to arrive, and a final reply to be sent. */
const REQUEST_TIMEOUT_MS = 5000;
/** How long a connection is kept with nothing to do. */
const IDLE_TIMEOUT_MS = 75_000;
/** How many requests of one connection are served at once before it has to wait. */
const MAX_PIPELINED = 64;
/** How many bytes are parsed between checks of whether the connection has to wait. */
const SLICE_BYTES = 4096;

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
/** The abort reason. Passing one avoids creating an exception for each connection. */
const GONE = "the caller has gone";
const NO_BODY = new Uint8Array();

/** What the connections of one listener share. */
export interface Shared {
  readonly handler: Handler;
  readonly rooms: Rooms;
  /** A coarse clock. It stops while this process is busy, so that callers are not timed out for the sidecar's delay. */
  nowMs: number;
}

/** A request that is arriving. */
interface Incoming {
  readonly head: RequestHead;
  readonly keepAlive: boolean;
  readonly bytes: number;
  readonly chunks: Uint8Array[];
  /**
   * The buffer for a large body, so that it is never in memory twice. `chunks` then has one view of the filled part.
   */
  whole?: Uint8Array;
  /** Set once a large request's sender has been authenticated, and memory has been reserved for it. */
  upload?: { readonly owner: string; readonly release: Release };
}

/** Reads requests from a socket, and answers them in order. */
export class Connection {
  readonly #socket: Socket;
  readonly #shared: Shared;
  readonly #parser: Parser;
  readonly #gone = new AbortController();
  /** A slot for each unanswered request, in order. It contains the reply once there is one. */
  readonly #replies: { reply?: Reply }[] = [];
  #incoming: Incoming | undefined;
  /** What has been read and not parsed, since the connection has to wait. */
  readonly #unparsed: Uint8Array[] = [];
  #isParsing = false;
  /** How many of its requests wait for memory. Nothing more is read meanwhile. */
  #waitCount = 0;
  /** Cancels a large request's wait for memory. */
  #stopWaiting: (() => void) | undefined;
  #hasEnded = false;
  /** Whether a request is partly received, or the first has not started. The request timeout then applies. */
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
      body: (chunk) => this.#incoming && addChunk(this.#incoming, chunk),
      end: () => this.#onEnd(),
    });
    socket.on("data", (chunk: Buffer) => (this.#unparsed.push(chunk), this.#parse()));
    socket.on("end", () => (this.#hasEnded = true, this.#parse()));
    socket.on("drain", () => this.#flush());
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      this.#gone.abort(GONE);
      this.#closing = true;
      this.#dropIncoming();
      this.#parser.close();
    });
  }

  /** Whether no request is waiting for its reply. */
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
    // An upload that has reserved memory is timed even while an earlier call is held.
    if ((!this.isIdle && this.#incoming?.upload === undefined) || this.#waitCount > 0) return;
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

  get #mustWait(): boolean {
    return this.#waitCount > 0 || this.#replies.length > MAX_PIPELINED || this.#socket.writableNeedDrain;
  }

  /** Parses as much as it may, and reads more only once all is parsed. */
  #parse(): void {
    if (this.#isParsing) return;
    this.#isParsing = true;
    for (let chunk; !this.#closing && !this.#mustWait && (chunk = this.#unparsed.shift()) !== undefined;) {
      const isWhole = chunk.length <= SLICE_BYTES;
      if (!isWhole) this.#unparsed.unshift(chunk.subarray(SLICE_BYTES));
      const problem = this.#parser.feed(isWhole ? chunk : chunk.subarray(0, SLICE_BYTES));
      // What follows a whole request's body is ignored, as DeadBolt ignores it.
      if (problem !== undefined && (this.isIdle || this.#incoming !== undefined)) this.#refuse(`not HTTP: ${problem}`);
      else if (problem !== undefined) this.#closing = true;
    }
    if (this.#closing) this.#unparsed.length = 0;
    if (this.#hasEnded && this.#unparsed.length === 0) this.finish();
    else if (this.#mustWait && !this.#closing) this.#socket.pause();
    else if (this.#socket.isPaused()) this.#socket.resume();
    this.#isParsing = false;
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
    this.#incoming = { head, keepAlive, bytes, chunks: [] };
    if (expectsContinue && this.isIdle) this.#socket.write("HTTP/1.1 100 Continue\r\n\r\n");
    if (large) this.#awaitRoom(this.#incoming);
  }

  /** Reads the body of a large request only once its sender is authenticated and memory is reserved for it. */
  async #awaitRoom(incoming: Incoming): Promise<void> {
    this.#waitCount++;
    const owner = await this.#shared.handler.screen(incoming.head);
    const resume = (): void => {
      this.#stopWaiting = undefined;
      this.#waitCount--;
      this.#sinceMs = this.#shared.nowMs;
      this.#parse();
    };
    if (this.#incoming !== incoming) return resume();
    if (typeof owner !== "string") return this.#end(owner), resume();
    const stop = this.#shared.rooms.upload.wait(owner, incoming.bytes, (release) => {
      incoming.upload = { owner, release };
      incoming.whole = new Uint8Array(incoming.bytes);
      for (const chunk of incoming.chunks.splice(0)) addChunk(incoming, chunk);
      resume();
    });
    if (incoming.upload === undefined) this.#stopWaiting = () => (stop(), resume());
  }

  #onEnd(): void {
    const incoming = this.#incoming;
    if (incoming === undefined) return;
    const slot: { reply?: Reply } = {};
    incoming.whole = undefined;
    this.#stopWaiting?.();
    this.#incoming = undefined;
    this.#reading = false;
    this.#closing ||= !incoming.keepAlive;
    this.#replies.push(slot);
    const { handler, rooms } = this.#shared;
    const { upload, head, bytes } = incoming;
    const [room, owner] = upload ? [rooms.large, upload.owner] : [rooms.ordinary, handler.senderOf(head)];
    const release = upload ? undefined : room.tryTake(owner, weigh(bytes));
    if (release !== undefined) return this.#serve(incoming, slot, release);
    this.#waitCount++;
    room.wait(owner, weigh(bytes), async (release) => {
      // An ordinary request seldom has as many values as its size allows, so count a third of its estimate.
      if (bytes > SLICE_BYTES) await rooms.collect(weigh(bytes) / (upload ? 1 : 3));
      upload?.release();
      this.#waitCount--;
      // Skip the request if the caller has gone, because an allow would use up an approval.
      if (this.#socket.destroyed) return nextTick(release);
      this.#serve(incoming, slot, release);
      this.#parse();
    });
  }

  #serve({ head: { method, target, headers }, chunks }: Incoming, slot: { reply?: Reply }, release: Release): void {
    const answer = (reply: Reply): void => {
      release();
      slot.reply = reply;
      // Send the replies of one commit in one write. `nextTick` runs after all their promise chains have finished.
      if (this.#replies.length > 1) nextTick(() => this.#flush());
      else this.#flush();
    };
    const body = decode(chunks.splice(0));
    if (body === undefined) {
      this.#closing = true;
      return void Promise.resolve(refusal("bad_request", "the body is not UTF-8")).then(answer);
    }
    const mayHold = (owner: string): boolean => {
      // One character past Latin-1 makes every character of a string take two bytes.
      const bytes = /[^\0-\xff]|\\u/.test(body) ? 2 * body.length : body.length;
      const held = this.#shared.rooms.held.tryTake(owner, weigh(bytes, measureJson(body).values));
      if (held === undefined) return false;
      release();
      release = held;
      return true;
    };
    this.#shared.handler.handle({ method, target, headers, body, gone: this.#gone.signal, mayHold }).then(answer);
  }

  #dropIncoming(): void {
    const release = this.#incoming?.upload?.release;
    this.#incoming = undefined;
    release?.();
    this.#stopWaiting?.();
  }

  #refuse(reason: string, status = 400): void {
    this.#end({ ...refusal("bad_request", reason), status });
  }

  /** Sends a last reply in place of the request that is arriving. */
  #end(reply: Reply): void {
    const wasClosing = this.#closing;
    this.#closing = true;
    this.#dropIncoming();
    if (wasClosing) return;
    this.#replies.push({ reply });
    this.#flush();
  }

  #flush(): void {
    const socket = this.#socket;
    let text = "";
    for (let reply; (reply = this.#replies[0]?.reply) !== undefined;) {
      this.#replies.shift();
      text += formatReply(reply, this.#closing && this.isIdle);
      this.#sinceMs = this.#shared.nowMs;
    }
    if (text !== "" && socket.writable) socket.write(text);
    if (this.#closing && this.isIdle && socket.writable) socket.end();
    if (socket.isPaused() || this.#unparsed.length > 0) this.#parse();
  }
}

function addChunk({ chunks, whole }: Incoming, chunk: Uint8Array): void {
  if (whole === undefined) return void chunks.push(chunk);
  const filled = chunks[0]?.length ?? 0;
  whole.set(chunk, filled);
  chunks[0] = whole.subarray(0, filled + chunk.length);
}

function decode(chunks: Uint8Array[]): string | undefined {
  try {
    return decoder.decode(chunks.length > 1 ? Buffer.concat(chunks) : chunks[0] ?? NO_BODY);
  } catch {
    return undefined;
  }
}

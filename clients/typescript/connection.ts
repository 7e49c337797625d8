// Kept-alive connections. Deno's node:http resends a request when a reused connection fails, which could admit one call
// twice. So this module parses the sidecar's one form of reply itself: headers with a content-length.
import { Buffer } from "node:buffer";
import { connect, type NetConnectOpts, type Socket } from "node:net";

/** Shorter than the sidecar's idle timeout, so that a request is never sent on a connection that it is closing. */
const MAX_IDLE_MS = 30_000;
const MAX_IDLE_CONNECTIONS = 64;
const MAX_HEAD_BYTES = 65_536;
const MAX_REPLY_BYTES = 1 << 20;
const HEAD = /^HTTP\/1\.[01] (\d{3})[^\r]*(?:\r\n[^\r]+)*?\r\ncontent-length: *(\d{1,7})(?:\r\n[^\r]+)*$/i;

/** A reply whose body has not been parsed. */
export interface RawReply {
  readonly status: number;
  readonly head: string;
  readonly body: string;
}

/** First in, first out, so that a burst of outcomes is spread over all of them. */
const idle = new Set<Connection>();

/** One socket. Whoever took it has exclusive use of it, and any error closes it. */
export class Connection {
  readonly #address: string;
  readonly #socket: Socket;
  #received: Buffer = Buffer.alloc(0);
  /** How many replies are still to come that will be discarded. */
  #unwanted = 0;
  #asker: { resolve(reply: RawReply): void; reject(error: unknown): void } | undefined;
  #usedAtMs = 0;

  private constructor(address: string) {
    this.#address = address;
    this.#socket = connect(peerOf(address))
      .on("data", (chunk: Buffer) => this.#feed(chunk))
      .on("error", (error) => this.fail(error))
      .on("end", () => this.fail(new Error("it closed the connection")));
  }

  /**
   * Takes a connection from the pool, or begins a new one.
   * @throws {Error} for an address that is not local.
   */
  static to(address: string): Connection {
    for (const connection of idle) {
      idle.delete(connection);
      const fresh = Math.abs(Date.now() - connection.#usedAtMs) < MAX_IDLE_MS;
      if (fresh && connection.#address === address) return connection;
      connection.#socket.destroy();
    }
    return new Connection(address);
  }

  /** Sends a request, and returns its reply. */
  ask(message: string): Promise<RawReply> {
    return new Promise((resolve, reject) => {
      this.#asker = { resolve, reject };
      this.#socket.ref().write(message);
    });
  }

  /** Sends a request and discards its reply. It resolves once the write has finished or failed. */
  async tell(message: string): Promise<void> {
    this.#unwanted++;
    await new Promise((resolve) => this.#socket.ref().write(message, resolve));
    this.#release();
  }

  /** Closes the connection, which withdraws a held call. */
  fail(error: unknown): void {
    idle.delete(this);
    this.#socket.destroy();
    this.#asker?.reject(error);
  }

  #feed(chunk: Buffer): void {
    this.#received = this.#received.length === 0 ? chunk : Buffer.concat([this.#received, chunk]);
    try {
      while (this.#unwanted > 0 && this.#cutReply() !== undefined) this.#unwanted--;
      if (this.#unwanted > 0 || this.#received.length === 0) return;
      if (this.#asker === undefined) throw new Error("it sent a reply that was not requested");
      const reply = this.#cutReply();
      if (reply === undefined) return;
      this.#asker.resolve(reply);
      this.#asker = undefined;
      if (this.#received.length === 0 && reply.head.includes("connection: keep-alive")) this.#release();
      else this.#socket.destroy();
    } catch (error) {
      this.fail(error);
    }
  }

  #cutReply(): RawReply | undefined {
    const received = this.#received;
    const headEnd = received.indexOf("\r\n\r\n");
    if (headEnd === -1 && received.length < MAX_HEAD_BYTES) return undefined;
    const head = received.toString("latin1", 0, Math.max(headEnd, 0));
    const [, status, length] = HEAD.exec(head) ?? [];
    if (!(Number(length) <= MAX_REPLY_BYTES)) throw new Error("its reply is malformed or too large");
    const start = headEnd + "\r\n\r\n".length;
    const end = start + Number(length);
    if (received.length < end) return undefined;
    this.#received = received.subarray(end);
    return { status: Number(status), head, body: received.toString("utf8", start, end) };
  }

  #release(): void {
    if (this.#socket.destroyed || idle.size >= MAX_IDLE_CONNECTIONS) return void this.#socket.destroy();
    this.#usedAtMs = Date.now();
    this.#socket.unref();
    idle.add(this);
  }
}

/** Parses an address. It must be local: the sidecar speaks plain HTTP, so a secret must not go to another host. */
function peerOf(address: string): NetConnectOpts {
  const [, host, port] = /^(?:http:\/\/)?(127\.0\.0\.1|\[::1\]|::1):(\d{1,5})\/?$/.exec(address) ?? [];
  if (host !== undefined) return { host: host === "127.0.0.1" ? host : "::1", port: Number(port), noDelay: true };
  if (address.includes("/") ? !address.includes("://") : !address.includes(":")) return { path: address };
  throw new Error("HEDDLE_SOCK must be a socket path, 127.0.0.1:PORT or [::1]:PORT");
}

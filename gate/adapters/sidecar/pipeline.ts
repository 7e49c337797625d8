// Pipelines many requests on one connection to a sidecar. Each request is much cheaper than with `fetch`, but this
// module is slower to load, and answers come in order. So use it in a process that makes many requests, and not for a
// call that may be held.
import { Buffer } from "node:buffer";
import { connect, type Socket } from "node:net";
import { sleep } from "../../../host/clock.ts";
import type { Address } from "./address.ts";
import type { Reply } from "./http.ts";
import { replyParser } from "./http_parser.ts";
import { POOL_IDLE_MS, REPLY_TIMEOUT_MS, type Requester } from "./sidecar_client.ts";

const TICK_MS = 500;

/** One connection, which is opened when it is needed. When it breaks, every pending request fails. */
export class Pipeline implements Requester {
  readonly #address: Address;
  readonly #headerLines: string;
  readonly #gatherMs: number;
  readonly #waiting: PromiseWithResolvers<Reply>[] = [];
  #socket: Socket | undefined;
  #unsent = "";
  #quietMs = 0;

  /** With `gatherMs`, a request waits that long for others to share its write. */
  constructor(address: Address, headers: Record<string, string>, gatherMs = 0) {
    this.#gatherMs = gatherMs;
    this.#address = address;
    // The values are bytes, one to a character. Headers refuses a line break in them.
    const lines = [...new Headers(headers)].map(([name, value]) => `${name}: ${value}\r\n`).join("");
    this.#headerLines = `host: sidecar\r\n${Buffer.from(lines, "latin1").toString()}`;
  }

  request(path: string, body: string): Promise<Reply> {
    const reply = Promise.withResolvers<Reply>();
    const socket = this.#socket ??= this.#open();
    if (this.#waiting.push(reply) === 1) this.#quietMs = 0;
    if (this.#unsent === "") {
      (this.#gatherMs > 0 ? sleep(this.#gatherMs) : Promise.resolve()).then(() => this.#flush(socket));
    }
    this.#unsent += `POST ${path} HTTP/1.1\r\n${this.#headerLines}content-length: ${
      Buffer.byteLength(body)
    }\r\n\r\n${body}`;
    return reply.promise;
  }

  close(): void {
    this.#drop(this.#socket, new Error("the client was closed"));
  }

  #flush(socket: Socket): void {
    if (socket !== this.#socket) return;
    socket.write(this.#unsent);
    this.#unsent = "";
  }

  #open(): Socket {
    const socket = connect({ ...this.#address, noDelay: true });
    const parser = replyParser((reply) => {
      this.#quietMs = 0;
      if (socket === this.#socket) this.#waiting.shift()?.resolve(reply);
    });
    const ticker = setInterval(() => {
      const limitMs = this.#waiting.length > 0 ? REPLY_TIMEOUT_MS : POOL_IDLE_MS;
      if (socket === this.#socket && (this.#quietMs += TICK_MS) > limitMs) this.#drop(socket, new Error("timed out"));
    }, TICK_MS);
    socket.on("data", (chunk: Buffer) => parser.feed(chunk) || this.#drop(socket, new Error("its reply is malformed")));
    socket.on("error", (error) => this.#drop(socket, error));
    socket.on("end", () => this.#drop(socket, new Error("it closed the connection")));
    socket.on("close", () => {
      clearInterval(ticker);
      parser.close();
      this.#drop(socket, new Error("the connection was closed"));
    });
    return socket;
  }

  #drop(socket: Socket | undefined, why: Error): void {
    if (socket !== this.#socket) return;
    socket?.destroy();
    this.#socket = undefined;
    this.#unsent = "";
    for (const { reject } of this.#waiting.splice(0)) reject(why);
  }
}

// One request to the sidecar. Nothing here is ever sent twice.
import { Buffer } from "node:buffer";
import { homedir } from "node:os";
import process from "node:process";
import type { HoldOptions, JsonObject } from "./call.ts";
import { Connection, type RawReply } from "./connection.ts";

/** How long the sidecar may take to answer, beyond any time for which it was asked to hold a call. */
const REPLY_TIMEOUT_MS = 5000;
const MAX_WAIT_SECS = 3600;

/** The sidecar's reply. A status of 0 means that there was no usable reply. */
export interface Reply {
  readonly status: number;
  readonly body: JsonObject;
  /** Why the request was refused or failed. */
  readonly reason: string;
}

/** Returns the sidecar's address, from the current environment. */
export function sockPath(): string {
  const given = process.env.HEDDLE_SOCK || process.env.DEADBOLT_SOCK;
  if (!given && process.platform === "win32") return "127.0.0.1:9782";
  const address = given ||
    `${process.env.HEDDLE_HOME ? `${process.env.HEDDLE_HOME}/gate` : "~/.deadbolt"}/deadbolt.sock`;
  return address.startsWith("~/") ? homedir() + address.slice(1) : address;
}

/** Sends a request, a GET if it has no body, and returns the reply. It never throws. */
export async function request(path: string, body?: object, options: HoldOptions = {}): Promise<Reply> {
  try {
    const message = messageOf(path, body);
    return parse(await withConnection((connection) => connection.ask(message), options));
  } catch (error) {
    const cause = error instanceof Error ? error.message : error;
    return { status: 0, body: {}, reason: `no answer from the sidecar at '${sockPath()}': ${cause}` };
  }
}

/** Sends a request and discards its reply. It resolves once the write has finished or failed. */
export async function tell(path: string, body: object): Promise<void> {
  try {
    const message = messageOf(path, body);
    await withConnection((connection) => connection.tell(message), {});
  } catch {
    // The sender could do nothing about a failure.
  }
}

async function withConnection<T>(use: (connection: Connection) => Promise<T>, options: HoldOptions): Promise<T> {
  const { waitSecs, signal } = options;
  signal?.throwIfAborted();
  const timeoutMs = REPLY_TIMEOUT_MS + Math.max(0, Math.min(waitSecs || 0, MAX_WAIT_SECS)) * 1000;
  const connection = Connection.to(sockPath());
  const timer = setTimeout(() => connection.fail(new Error(`nothing came within ${timeoutMs} ms`)), timeoutMs);
  const withdraw = (): void => connection.fail(signal?.reason);
  signal?.addEventListener("abort", withdraw);
  try {
    return await use(connection);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", withdraw);
  }
}

function messageOf(path: string, body: object | undefined): string {
  const content = body === undefined ? "" : JSON.stringify(body);
  return `${body === undefined ? "GET" : "POST"} ${path} HTTP/1.1\r\nhost: heddle\r\n${secretLine()}` +
    `content-length: ${Buffer.byteLength(content)}\r\n\r\n${content}`;
}

/** Returns the header for one secret. A credential, even an empty one, overrides the operator's token. */
function secretLine(): string {
  const credential = process.env.HEDDLE_ADMISSION_TOKEN ?? process.env.DEADBOLT_ADMISSION_TOKEN;
  const secret = (credential ?? (process.env.HEDDLE_TOKEN || process.env.DEADBOLT_TOKEN || undefined))?.trim();
  if (secret === undefined) return "";
  if (/[\r\n]/.test(secret)) throw new Error("the secret contains a line break");
  return `x-deadbolt-${credential === undefined ? "token" : "admission"}: ${secret}\r\n`;
}

function parse({ status, head, body: text }: RawReply): Reply {
  const body = JSON.parse(text);
  // Of two decisions, JSON.parse would keep the last. A quote inside a string is escaped, so only a key can match.
  const decisions = text.match(/[{,]\s*"decision"\s*:/g)?.length ?? 0;
  if (typeof body !== "object" || body === null || Array.isArray(body) || decisions > 1) {
    throw new Error("its reply is malformed");
  }
  return { status, body, reason: /\r\nx-heddle-reason: (.*)/.exec(head)?.[1] ?? `the sidecar answered ${status}` };
}

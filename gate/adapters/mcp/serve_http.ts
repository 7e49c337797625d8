// Serves Streamable HTTP on loopback, to both legacy and modern clients.
import { timingSafeEqual } from "node:crypto";
import { Failure, messageOf } from "../../../host/failure.ts";
import { randomHex, sha256Hex } from "../../../seal/sha256.ts";
import { type Address, formatAddress } from "../sidecar/address.ts";
import { exactId, type Frame, modernVersion, readClientFrame } from "./frame.ts";
import { type Gating, note } from "./gating.ts";
import { readWhole } from "./http_bodies.ts";
import { HttpSession, jsonResponse } from "./http_session.ts";
import { judgeIdless } from "./judge_request.ts";
import { findMismatch } from "./modern_headers.ts";
import type { Connect } from "./peer.ts";
import { errorReply, RPC_CODES } from "./refusals.ts";

/** The most sessions at once. Each may be a process. */
export const MAX_SESSIONS = 64;
/** How long a session is kept with no request and no stream open. */
const IDLE_MS = 30 * 60_000;
const SWEEP_MS = 60_000;
const FIRST_MODERN_VERSION = "2026-07-28";
const LEGACY_VERSIONS = ["2024-10-07", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const LOOPBACK = /^(https?:\/\/)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

/** Where to listen, and for whom. */
export interface HttpOptions {
  readonly address: Exclude<Address, { path: string }>;
  /** What a client must send as its bearer token. */
  readonly token: string;
  readonly signal: AbortSignal;
  onListen(url: string): void;
}

/**
 * Gates every client that has the token, until `signal` aborts.
 * @throws {Failure} `bind_refused`.
 */
export async function serveHttp(gating: Gating, connect: Connect, options: HttpOptions): Promise<void> {
  const { address, token, signal } = options;
  const sessions = new Sessions(gating, connect);
  let server: Deno.HttpServer<Deno.NetAddr>;
  try {
    const onError = (error: unknown): Response => refuse(502, messageOf(error), { code: RPC_CODES.internal });
    const settings = { hostname: address.host, port: address.port, onListen() {}, onError };
    server = Deno.serve(settings, (request) => refuseUnauthorized(request, token) ?? route(request, sessions));
  } catch (error) {
    throw new Failure("bind_refused", `cannot listen on '${formatAddress(address)}': ${messageOf(error)}`);
  }
  options.onListen(`http://${formatAddress({ ...address, port: server.addr.port })}/mcp`);
  const sweeper = setInterval(() => sessions.sweep(), SWEEP_MS);
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
  clearInterval(sweeper);
  // A client that never reads its last answers must not keep the program running.
  server.shutdown();
  await sessions.close();
}

/**
 * Refuses a request that is not from loopback or lacks the token. A web page can reach loopback, even under its own
 * host name, through DNS rebinding.
 */
function refuseUnauthorized({ headers, url }: Request, token: string): Response | undefined {
  if (![new URL(url).host, headers.get("origin") ?? "localhost"].every((name) => LOOPBACK.test(name))) {
    return refuse(403, "the Host and any Origin must be on loopback");
  }
  const given = /^bearer +(.*)$/i.exec(headers.get("authorization") ?? "")?.[1] ?? "";
  const hashed = (text: string): Uint8Array => Uint8Array.fromHex(sha256Hex(text));
  if (timingSafeEqual(hashed(given), hashed(token))) return undefined;
  return refuse(401, "send the proxy's token as 'Authorization: Bearer TOKEN'", { "www-authenticate": "Bearer" });
}

function route(request: Request, sessions: Sessions): Response | Promise<Response> {
  const { method, headers, url } = request;
  if (new URL(url).pathname !== "/mcp") return refuse(404, "the endpoint is /mcp");
  if (method === "POST") return post(request, sessions);
  const sessionId = headers.get("mcp-session-id");
  if (sessionId === null || (method !== "GET" && method !== "DELETE")) {
    return refuse(405, "use POST", { allow: "POST" });
  }
  if (!hasValidVersion(headers)) return badVersion(null);
  const session = sessions.find(sessionId);
  if (session === undefined) return noSession();
  if (method === "GET") return session.listen();
  sessions.end(session);
  return new Response(null);
}

async function post({ headers, body }: Request, sessions: Sessions): Promise<Response> {
  if (!/^application\/json\b/i.test(headers.get("content-type") ?? "")) return refuse(415, "send application/json");
  let frame: ReturnType<typeof readClientFrame>;
  try {
    frame = readClientFrame(await readWhole(body));
  } catch (error) {
    return error instanceof Failure ? refuse(413, error.message) : refuse(400, "the body could not be read");
  }
  if ("fault" in frame) {
    return refuse(400, frame.fault, { id: frame.id, code: frame.id === undefined ? RPC_CODES.parse : undefined });
  }
  const isRequest = frame.method !== undefined && frame.id !== undefined;
  // Let the server refuse a version that is in the body, because its error lists the versions that it supports.
  const isVersioned = modernVersion(frame) !== undefined || frame.method === "initialize";
  if (!isVersioned && !hasValidVersion(headers)) return badVersion(isRequest ? exactId(frame) : null);
  const isModern = modernVersion(frame) !== undefined ||
    (headers.get("mcp-protocol-version") ?? "") >= FIRST_MODERN_VERSION;
  if (isModern && isRequest) return postModern(frame, headers, sessions);
  if (isModern) {
    // No modern notification is forwarded, as it belongs to no session.
    if (frame.method === "tools/call") await judgeIdless(sessions.gating, frame);
    return new Response(null, { status: 202 });
  }

  const sessionId = headers.get("mcp-session-id");
  if (sessionId === null) {
    if (!isRequest || frame.method !== "initialize") return refuse(400, "send initialize, then its Mcp-Session-Id");
    return sessions.open(randomHex(16))?.post(frame) ?? tooMany();
  }
  const session = sessions.find(sessionId);
  await session?.session.backlog();
  if (session === undefined || sessions.find(sessionId) !== session) return noSession();
  return isRequest && !session.takes(frame) ? refuse(400, "an unanswered request has that id") : session.post(frame);
}

async function postModern(frame: Frame, headers: Headers, sessions: Sessions): Promise<Response> {
  const id = exactId(frame);
  if (modernVersion(frame) === undefined) {
    return refuse(400, "'_meta' must name the protocol version", { id, code: RPC_CODES.params });
  }
  const header = findMismatch(frame, headers, sessions.gating.listed.get(String(frame.params.name))?.schema);
  if (header !== undefined) return refuse(400, `'${header}' must match the body`, { id, code: RPC_CODES.header });
  await sessions.sharedFor(frame)?.session.backlog();
  return await (sessions.sharedFor(frame) ?? sessions.open(undefined))?.post(frame) ?? tooMany();
}

function hasValidVersion(headers: Headers): boolean {
  const version = headers.get("mcp-protocol-version");
  return version === null || LEGACY_VERSIONS.includes(version) ||
    (/^\d{4}-\d\d-\d\d$/.test(version) && version >= FIRST_MODERN_VERSION);
}

function badVersion(id: unknown): Response {
  return refuse(400, "'MCP-Protocol-Version' names no revision of the protocol", { id });
}

function noSession(): Response {
  return refuse(404, "that session has ended; initialize again");
}

function tooMany(): Response {
  return refuse(503, `${MAX_SESSIONS} sessions are in use`);
}

function refuse(
  status: number,
  reason: string,
  more: { id?: unknown; code?: number; allow?: string; "www-authenticate"?: string } = {},
): Response {
  const { id = null, code = RPC_CODES.request, ...headers } = more;
  return jsonResponse(status, errorReply(id, code, reason), headers);
}

/** The sessions that are open. */
class Sessions {
  readonly gating: Gating;
  readonly #connect: Connect;
  readonly #open = new Set<HttpSession>();
  readonly #ending = new Set<Promise<void>>();
  #isClosed = false;

  constructor(gating: Gating, connect: Connect) {
    this.gating = gating;
    this.#connect = connect;
  }

  find(id: string): HttpSession | undefined {
    return this.#open.values().find((session) => session.id === id);
  }

  /**
   * Finds a shared session that can accept a modern request. Clients choose their ids independently, and the proxy does
   * not rewrite ids, so requests whose ids clash go to different sessions.
   */
  sharedFor(frame: Frame): HttpSession | undefined {
    return this.#open.values().find((session) => session.id === undefined && session.takes(frame));
  }

  /** Opens a session. At the limit, it ends the longest idle session first, or returns undefined if none is idle. */
  open(id: string | undefined): HttpSession | undefined {
    const [stalest] = [...this.#open].filter(({ isIdle }) => isIdle).sort((a, b) => a.usedAtMs - b.usedAtMs);
    if (this.#open.size >= MAX_SESSIONS && stalest !== undefined) this.end(stalest);
    if (this.#open.size >= MAX_SESSIONS || this.#isClosed) return undefined;
    const session = new HttpSession(this.gating, this.#connect, id);
    this.#open.add(session);
    session.session.ended.then((failure) => {
      this.#open.delete(session);
      if (failure !== undefined) note(failure.message);
    });
    return session;
  }

  end(session: HttpSession): void {
    this.#open.delete(session);
    const ending = session.session.close().finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }

  sweep(): void {
    for (const session of this.#open) {
      if (session.isIdle && performance.now() - session.usedAtMs > IDLE_MS) this.end(session);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const session of this.#open) this.end(session);
    await Promise.all(this.#ending);
  }
}

import { withTimeout } from "../../../host/clock.ts";
import type { Json } from "../../../seal/json.ts";
import { EventStream } from "./event_stream.ts";
import { exactId, type Frame, frameOf, type Id, isId, memberAt, META, modernVersion } from "./frame.ts";
import type { Gating } from "./gating.ts";
import type { Connect, Peer } from "./peer.ts";
import { RPC_CODES } from "./refusals.ts";
import { McpSession } from "./session.ts";

/**
 * How long the HTTP status of a modern request is delayed, so that it can reflect the answer. A client's disconnect is
 * not noticed until the status is sent.
 */
const CALL_STATUS_MS = 50;
const OTHER_STATUS_MS = 10_000;
/** How many messages, and of what size, are kept for a client that has no stream open. */
const MAX_WAITING = 64;
const MAX_WAITING_BYTES = 1 << 20;

/** The HTTP status that modern revisions specify for each JSON-RPC error code. */
const ERROR_STATUSES = new Map<Json | undefined, number>([
  [RPC_CODES.method, 404],
  [RPC_CODES.header, 400],
  [RPC_CODES.capability, 400],
  [RPC_CODES.version, 400],
]);

interface Exchange {
  readonly stream: EventStream;
  readonly progressToken: Json | undefined;
  readonly onFirst: (frame: Frame) => void;
}

/** A gated session over HTTP: it finds the response on which each message from the server belongs. */
export class HttpSession implements Peer {
  readonly session: McpSession;
  /** The `Mcp-Session-Id` of a legacy client. Modern requests have none, and share sessions. */
  readonly id: string | undefined;
  usedAtMs: number = performance.now();
  readonly #exchanges = new Map<Id, Exchange>();
  #standalone: EventStream | undefined;
  #waiting: Frame[] = [];

  constructor(gating: Gating, connect: Connect, id: string | undefined) {
    this.id = id;
    this.session = new McpSession(gating, this, connect);
    this.session.ended.then(() => this.#streams().forEach((stream) => stream.close()));
  }

  /** Whether no client is waiting on it. */
  get isIdle(): boolean {
    return this.#exchanges.size === 0 && this.#standalone === undefined;
  }

  /** Returns whether the session can accept a request: its id and progress token must not clash with an open one's. */
  takes({ id = "", params }: Frame): boolean {
    const token = this.id === undefined ? memberAt(params._meta, "progressToken") : undefined;
    return this.session.isFree(id) && this.#withToken(token) === undefined;
  }

  /** Answers a POST. */
  async post(frame: Frame): Promise<Response> {
    const { id, method, params } = frame;
    this.usedAtMs = performance.now();
    if (id === undefined || method === undefined) {
      this.session.fromClient(frame);
      if (method === "notifications/cancelled" && isId(params.requestId)) this.#finish(params.requestId);
      return new Response(null, { status: 202 });
    }
    const isModern = modernVersion(frame) !== undefined;
    const first = Promise.withResolvers<Frame>();
    const requestId = exactId(frame);
    const stream = new EventStream(() => {
      this.#finish(id);
      // Legacy work goes on when its client hangs up, but a call that waits for a person must not start later.
      if (!isModern && !this.session.isWaiting(id)) return;
      this.session.fromClient(frameOf({ method: "notifications/cancelled", params: { requestId } }));
    });
    this.#exchanges.set(id, { stream, progressToken: memberAt(params._meta, "progressToken"), onFirst: first.resolve });
    this.session.fromClient(frame);
    const reply = isModern &&
      await withTimeout(method === "tools/call" ? CALL_STATUS_MS : OTHER_STATUS_MS, first.promise);
    if (!reply || reply.method !== undefined) return stream.response(this.#headers());
    return jsonResponse(ERROR_STATUSES.get(memberAt(reply.message.error, "code")) ?? 200, reply);
  }

  /** Answers a GET with the stream for messages that belong to no request. It takes the place of an earlier one. */
  listen(): Response {
    this.#standalone?.close();
    const stream = this.#standalone = new EventStream(() => {
      this.#standalone = undefined;
      this.usedAtMs = performance.now();
    });
    for (const frame of this.#waiting.splice(0)) stream.send(frame);
    return stream.response(this.#headers());
  }

  send(frame: Frame, about?: Id): void {
    const { id, method } = frame;
    const exchange = method === undefined ? this.#exchange(id ?? about) : this.#exchange(about) ?? this.#guess(frame);
    exchange?.onFirst(frame);
    exchange?.stream.send(frame);
    if (method === undefined) this.#finish(id ?? about);
    else if (exchange !== undefined || this.id === undefined) return;
    else if (this.#standalone !== undefined) this.#standalone.send(frame);
    else if (frame.bytes.length <= MAX_WAITING_BYTES) this.#waiting = [...this.#waiting.slice(1 - MAX_WAITING), frame];
  }

  backlog(): Promise<void> | undefined {
    return this.#streams().map((stream) => stream.backlog()).find(Boolean);
  }

  /**
   * Guesses the exchange that a server's message belongs to. A server on stdio does not say which request a message
   * belongs to.
   */
  #guess({ id, method, params }: Frame): Exchange | undefined {
    const subscription = memberAt(params._meta, `${META}subscriptionId`);
    if (isId(subscription)) return this.#exchanges.get(subscription);
    if (method === "notifications/progress") return this.#withToken(params.progressToken);
    return id !== undefined || method === "notifications/message" ? [...this.#exchanges.values()].at(-1) : undefined;
  }

  #withToken(token: Json | undefined): Exchange | undefined {
    return token === undefined ? token : this.#exchanges.values().find(({ progressToken }) => progressToken === token);
  }

  #exchange(id: Id | undefined): Exchange | undefined {
    return id === undefined ? id : this.#exchanges.get(id);
  }

  #finish(id: Id | undefined): void {
    this.#exchange(id)?.stream.close();
    if (id !== undefined) this.#exchanges.delete(id);
    this.usedAtMs = performance.now();
  }

  #streams(): EventStream[] {
    return [...this.#exchanges.values().map(({ stream }) => stream), ...this.#standalone ? [this.#standalone] : []];
  }

  #headers(): Record<string, string> {
    return this.id === undefined ? {} : { "mcp-session-id": this.id };
  }
}

/** A response whose body is one message. */
export function jsonResponse(status: number, { bytes }: Frame, headers: Record<string, string> = {}): Response {
  return new Response(bytes, { status, headers: { "content-type": "application/json", ...headers } });
}

// A server that is reached over Streamable HTTP. Nothing that it may have acted on is sent to it twice.
import { sleep, withTimeout } from "../../../host/clock.ts";
import { Failure, messageOf } from "../../../host/failure.ts";
import { isObject, type Json } from "../../../seal/json.ts";
import { randomHex } from "../../../seal/sha256.ts";
import { exactId, type Frame, frameOf, type Id, isId, memberAt, modernVersion } from "./frame.ts";
import { note } from "./gating.ts";
import { readEvents, readWhole, type StreamPosition } from "./http_bodies.ts";
import { modernHeaders, parameterHeaders } from "./modern_headers.ts";
import { type Connect, messageIn, type Receive, type Server } from "./peer.ts";
import { errorReply, RPC_CODES } from "./refusals.ts";
import { RemoteEndpoint } from "./remote_endpoint.ts";

/** How long open requests have to finish once the client has gone, and the server to end the session. */
const GRACE_MS = 1000;
/** How long a notification may delay the messages that follow it. */
const ORDER_MS = 5000;
const DEFAULT_RETRY_MS = 1000;
const MIN_RETRY_MS = 50;
const MAX_RETRY_MS = 30_000;
/** How many messages, and bytes of them, may be in flight before the client has to wait. */
const MAX_POSTS = 1024;
const MAX_POSTED_BYTES = 64 << 20;
const MAX_SCHEMAS = 10_000;
const MAX_LIST_PAGES = 100;
const LEGACY_SSE =
  "is a legacy HTTP+SSE server, which --url does not speak; use its Streamable HTTP URL, often /mcp, " +
  "or gate a bridge from stdio to SSE as the command";

/** Connects to the server at a URL. It is sent `headers`, and never the headers of the proxy's own clients. */
export function remoteServer(url: URL, headers: Headers): Connect {
  const endpoint = new RemoteEndpoint(url, headers);
  return (receive) => new RemoteServer(endpoint, receive);
}

class RemoteServer implements Server {
  readonly #endpoint: RemoteEndpoint;
  readonly #receive: Receive;
  readonly #end = Promise.withResolvers<Error | undefined>();
  readonly #done = new AbortController();
  /** The requests that wait for an answer. */
  readonly #open = new Map<Id, { isModern: boolean; stop: AbortController }>();
  readonly #posts = new Set<Promise<void>>();
  #postedBytes = 0;
  /** The session's headers, from the legacy `initialize` handshake. */
  readonly #session: Record<string, string> = {};
  /** Separate requests can overtake each other, so each waits for the handshake and notifications before it. */
  #barrier: Promise<unknown> | undefined;

  constructor(endpoint: RemoteEndpoint, receive: Receive) {
    this.#endpoint = endpoint;
    this.#receive = receive;
  }

  get ended(): Promise<Error | undefined> {
    return this.#end.promise;
  }

  send(frame: Frame): void {
    const { id, method, params: { requestId }, bytes: { length } } = frame;
    const cancelled = method === "notifications/cancelled" && isId(requestId) ? this.#open.get(requestId) : undefined;
    // A modern request is cancelled by closing its connection, so the notification is not forwarded.
    cancelled?.stop.abort();
    if (cancelled?.isModern) return;
    const stop = new AbortController();
    const isRequest = method !== undefined && id !== undefined;
    if (isRequest) this.#open.set(id, { isModern: modernVersion(frame) !== undefined, stop });
    const post = this.#post(frame, AbortSignal.any([stop.signal, this.#done.signal])).finally(() => {
      if (isRequest && this.#open.get(id)?.stop === stop) this.#open.delete(id);
      this.#posts.delete(post);
      this.#postedBytes -= length;
    });
    this.#posts.add(post);
    this.#postedBytes += length;
    if (method === "initialize") this.#barrier = post;
    else if (id === undefined) this.#barrier = withTimeout(ORDER_MS, post);
  }

  backlog(): Promise<void> | undefined {
    // Open requests do not count, or they could block their own cancellations.
    const isFull = this.#posts.size - this.#open.size > MAX_POSTS || this.#postedBytes > MAX_POSTED_BYTES;
    return isFull ? Promise.race(this.#posts) : undefined;
  }

  async close(): Promise<void> {
    await withTimeout(GRACE_MS, Promise.all(this.#posts));
    if (!this.#done.signal.aborted && "mcp-session-id" in this.#session) {
      // If the DELETE fails, the server lets the session expire.
      await this.#endpoint.fetch({ method: "DELETE", signal: AbortSignal.timeout(GRACE_MS) }, this.#session)
        .then((response) => response.body?.cancel(), () => {});
    }
    this.#finish(undefined);
  }

  #finish(failure: Error | undefined): void {
    this.#done.abort();
    this.#end.resolve(failure);
  }

  async #post(frame: Frame, signal: AbortSignal): Promise<void> {
    const about = frame.method === undefined ? undefined : frame.id;
    const isAnswered = (): boolean => about === undefined || !this.#open.has(about);
    try {
      await this.#barrier;
      const isModern = modernVersion(frame) !== undefined;
      const headers = isModern ? await this.#modernHeaders(frame, signal) : this.#session;
      let response = await this.#endpoint.fetch({ method: "POST", body: frame.bytes, signal }, headers);
      const sessionId = frame.method === "initialize" ? response.headers.get("mcp-session-id") : null;
      if (sessionId !== null) this.#session["mcp-session-id"] = sessionId;
      if (frame.method === "notifications/initialized") this.#listen();
      for (const position: StreamPosition = {};; response = await this.#resume(position, signal)) {
        if (!response.ok) return await this.#refused(frame, response, !isModern);
        const isResumable = (): boolean => !isModern && position.lastEventId !== undefined;
        try {
          for await (const frames of messagesOf(response, position)) {
            await this.#take(frames, frame);
            if (isAnswered()) return;
          }
        } catch (error) {
          if (error instanceof Failure || !isResumable()) throw error;
        }
        if (isAnswered()) return;
        if (!isResumable()) throw new Error("it hung up");
      }
    } catch (error) {
      if (signal.aborted) return;
      const { url, loginAdvice } = this.#endpoint;
      if (error instanceof Failure && error.code === "unauthorized") {
        return await this.#fail(frame, `cannot ask ${url.host}: ${error.message}; ${loginAdvice}`);
      }
      const cause = messageOf(error instanceof Error && error.cause ? error.cause : error).split(": ").at(-1);
      await this.#fail(frame, `no answer from ${url.host} (${cause})`);
    }
  }

  async #take(frames: readonly Frame[], request: Frame | undefined): Promise<void> {
    for (const { id, method, message: { result } } of frames) {
      if (method !== undefined || id === undefined) continue;
      this.#open.delete(id);
      const version = request?.method === "initialize" ? memberAt(result, "protocolVersion") : undefined;
      if (typeof version === "string") this.#session["mcp-protocol-version"] = version;
      if (request?.method === "tools/list") this.#cacheSchemas(result);
    }
    await this.#receive(frames, request?.method === undefined ? undefined : request.id);
  }

  /**
   * Handles an HTTP error status. A JSON-RPC error in the body is forwarded as the answer, because clients use it to
   * tell a legacy server from a modern one.
   */
  async #refused(frame: Frame, response: Response, isLegacy: boolean): Promise<void> {
    const body = await readWhole(response.body);
    if (response.status === 404 && isLegacy && "mcp-session-id" in this.#session) {
      return this.#finish(new Failure("store_unavailable", `${this.#endpoint.url.host} has ended the session`));
    }
    const { status, headers } = response;
    if (frame.method === "initialize" && [400, 404, 405].includes(status) && await this.#endpoint.isLegacySse()) {
      return await this.#fail(frame, `${this.#endpoint.url.host} ${LEGACY_SSE}`);
    }
    const error = isJson(response) && status !== 401 ? messageIn(body)[0]?.message.error : undefined;
    if (isObject(error) && frame.method !== undefined && frame.id !== undefined) {
      return await this.#receive([frameOf({ id: exactId(frame), error })]);
    }
    const { url, loginAdvice } = this.#endpoint;
    const { origin = url.origin } = URL.parse(headers.get("location") ?? "", url) ?? {};
    const moved = origin === url.origin ? "" : `; it redirects to ${origin}, so give that in --url if you trust it`;
    await this.#fail(
      frame,
      `${url.host} answered ${status}${[401, 403].includes(status) ? `; ${loginAdvice}` : moved}`,
    );
  }

  async #fail(frame: Frame, why: string): Promise<void> {
    note(`${frame.method ?? "a response"} failed: ${why}`);
    if (frame.method === undefined || frame.id === undefined) return;
    await this.#receive([errorReply(exactId(frame), RPC_CODES.internal, why)]);
  }

  /** Keeps open the stream on which a legacy server sends its own requests and notifications, if it has one. */
  async #listen(): Promise<void> {
    const { signal } = this.#done;
    for (const position: StreamPosition = { retryMs: 0 }; !signal.aborted;) {
      try {
        const response = await this.#resume(position, signal);
        if (response.ok && !isJson(response)) {
          for await (const frames of messagesOf(response, position)) await this.#take(frames, undefined);
        } else if (await response.body?.cancel(), response.status < 500) return;
      } catch {
        // A stream that breaks is opened again, and requests report a server that has gone.
      } finally {
        position.retryMs ||= DEFAULT_RETRY_MS;
      }
    }
  }

  async #resume({ lastEventId, retryMs = DEFAULT_RETRY_MS }: StreamPosition, signal: AbortSignal): Promise<Response> {
    if (retryMs > 0 || lastEventId !== undefined) {
      await sleep(Math.min(Math.max(retryMs, MIN_RETRY_MS), MAX_RETRY_MS), signal);
    }
    const position: Record<string, string> = lastEventId === undefined ? {} : { "last-event-id": lastEventId };
    return await this.#endpoint.fetch({ method: "GET", signal }, { ...this.#session, ...position });
  }

  async #modernHeaders(frame: Frame, signal: AbortSignal): Promise<Record<string, string>> {
    if (frame.method !== "tools/call") return modernHeaders(frame);
    const { name, arguments: args, _meta } = frame.params;
    const { schemas } = this.#endpoint;
    // A client may call a tool that it remembers, without listing it through us.
    for (let page = 0, cursor; page < MAX_LIST_PAGES && !schemas.has(String(name)); page++) {
      const request = frameOf({ id: `heddle-${randomHex(8)}`, method: "tools/list", params: { cursor, _meta } });
      const response = await this.#endpoint.fetch(
        { method: "POST", body: request.text, signal },
        modernHeaders(request),
      );
      const frames = (await Array.fromAsync(messagesOf(response, {}))).flat();
      const result = frames.find(({ id }) => id === request.id)?.message.result;
      this.#cacheSchemas(result);
      if (typeof (cursor = memberAt(result, "nextCursor")) !== "string") break;
    }
    return { ...modernHeaders(frame), ...parameterHeaders(schemas.get(String(name)), args) };
  }

  #cacheSchemas(page: Json | undefined): void {
    const { schemas } = this.#endpoint;
    const tools = memberAt(page, "tools");
    if (schemas.size > MAX_SCHEMAS) schemas.clear();
    for (const tool of Array.isArray(tools) ? tools.filter(isObject) : []) {
      schemas.set(`${tool.name}`, tool.inputSchema);
    }
  }
}

function isJson({ headers }: Response): boolean {
  return /^application\/json\b/i.test(headers.get("content-type") ?? "");
}

async function* messagesOf(response: Response, position: StreamPosition): AsyncGenerator<Frame[]> {
  if (isJson(response)) yield messageIn(await readWhole(response.body));
  else for await (const events of readEvents(response.body, position)) yield events.flatMap(messageIn);
}

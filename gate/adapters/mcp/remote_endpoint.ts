// The URL of a remote server, and what each request to it carries.
import { createParser } from "eventsource-parser";
import type { Json } from "../../../seal/json.ts";
import { AccessTokens } from "./logins.ts";

/** The headers of every request. */
export const MCP_HEADERS = { accept: "application/json, text/event-stream", "content-type": "application/json" };

/** The redirects that mean the server did not act on the request, so it is safe to resend. 303 does not mean that. */
const REDIRECTS = [301, 302, 307, 308];
const MAX_REDIRECTS = 5;
const PROBE_MS = 3000;

/** What all sessions with one remote server share. */
export class RemoteEndpoint {
  readonly url: URL;
  /** The input schema of each tool, which says what a modern call repeats in headers. */
  readonly schemas: Map<string, Json | undefined> = new Map();
  readonly #headers: Headers;
  readonly #tokens: AccessTokens | undefined;

  /** An `Authorization` among `headers` takes the place of a login. */
  constructor(url: URL, headers: Headers) {
    this.url = url;
    this.#headers = headers;
    this.#tokens = headers.has("authorization") ? undefined : new AccessTokens(url);
  }

  /**
   * Sends a request. It is sent again only where the server has said that it did nothing: after a redirect, or with a
   * new token after a 401.
   * @throws {Failure} `unauthorized` when a login cannot be refreshed.
   */
  async fetch(request: RequestInit, more: Record<string, string>): Promise<Response> {
    const send = (token: string | undefined): Promise<Response> => {
      const headers = new Headers(this.#headers);
      for (const [name, value] of Object.entries({ ...MCP_HEADERS, ...more })) headers.set(name, value);
      if (token !== undefined) headers.set("authorization", `Bearer ${token}`);
      return fetchSameOrigin(this.url, { ...request, headers });
    };
    const token = await this.#tokens?.get();
    const response = await send(token);
    if (response.status !== 401 || token === undefined) return response;
    await response.body?.cancel();
    const fresh = await this.#tokens?.get(token);
    return fresh === token ? new Response(null, { status: 401 }) : await send(fresh);
  }

  /** Advice for when the server wants credentials. A URL with a query is not quoted, as it may contain a secret. */
  get loginAdvice(): string {
    if (this.#tokens === undefined) return "check the credentials in --headers";
    const { origin, pathname, search } = this.url;
    return `run \`heddle gate login ${search ? "URL" : origin + pathname}\`, or give its credentials with --headers`;
  }

  /** Whether the server speaks the HTTP+SSE transport of 2024-11-05, whose stream opens by naming a second URL. */
  async isLegacySse(): Promise<boolean> {
    let first: string | undefined;
    const parser = createParser({ maxBufferSize: 1 << 16, onEvent: ({ event = "message" }) => first ??= event });
    try {
      const { body } = await this.fetch({ signal: AbortSignal.timeout(PROBE_MS) }, { accept: "text/event-stream" });
      for await (const chunk of body ?? []) {
        parser.feed(new TextDecoder().decode(chunk));
        if (first !== undefined) break;
      }
    } catch {
      // Ignore this error. The caller reports the failure that led to the probe.
    }
    return first === "endpoint";
  }
}

/** Fetches, following redirects within the origin. A redirect to another origin would leak the credentials. */
export async function fetchSameOrigin(
  url: URL,
  request: RequestInit,
  send: (url: URL, request: RequestInit) => Promise<Response> = fetch,
): Promise<Response> {
  for (let count = 0;; count++) {
    const response = await send(url, { ...request, redirect: "manual" });
    const location = REDIRECTS.includes(response.status) ? response.headers.get("location") : null;
    const next = location === null ? null : URL.parse(location, url);
    if (next?.origin !== url.origin || count === MAX_REDIRECTS) return response;
    await response.body?.cancel();
    url = next;
  }
}

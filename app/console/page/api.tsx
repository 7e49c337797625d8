// Every request from the page to the server goes through this module.
import type { Api } from "../handler.ts";

/** What a route takes. */
export type Input<Name extends keyof Api> = Parameters<Api[Name]["handle"]>[0];
/** What a route returns. */
export type Output<Name extends keyof Api> = Awaited<ReturnType<Api[Name]["handle"]>>;

/** Longer than the server waits before it answers a `pulse`, so that only a dead connection times out. */
const TIMEOUT_MS = 20_000;
const TOKEN = "heddle-session";

/** A refusal with the server's code, or `offline` when it gave no answer. */
export class ApiError extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** Calls a route. */
export async function call<Name extends keyof Api>(
  name: Name,
  input: Input<Name>,
  signal?: AbortSignal,
): Promise<Output<Name>> {
  const offline = (): never => {
    throw new ApiError("offline", "the console did not answer");
  };
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${localStorage.getItem(TOKEN) ?? ""}` },
    body: JSON.stringify(input),
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...signal ? [signal] : []]),
  }).catch(offline);
  const body = await response.json().catch(offline);
  if (response.ok) return body;
  throw new ApiError(body.code, body.message);
}

/** Returns whether this browser has a session token, which may have expired. */
export function hasSession(): boolean {
  return localStorage.getItem(TOKEN) !== null;
}

/**
 * Stores or removes the session's token. It fires `storage` in this tab, since the browser notifies only the others.
 */
export function setSession(token: string | undefined): void {
  if (token === undefined) localStorage.removeItem(TOKEN);
  else localStorage.setItem(TOKEN, token);
  dispatchEvent(new Event("storage"));
}

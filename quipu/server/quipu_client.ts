import { sleep } from "../../host/clock.ts";
import { Failure, messageOf } from "../../host/failure.ts";
import { type Env, expandHome } from "../../host/paths.ts";
import { readReply } from "../../host/read_reply.ts";
import { asText, isObject, type JsonObject } from "../../seal/json.ts";

/** Longer than the server's own 30 s timeout, so that its 408 can arrive. */
const TIMEOUT_MS = 45_000;
const MAX_ATTEMPTS = 5;
const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
const MAX_QUOTED_CHARS = 400;
/** Half of the longest string that the runtime supports. */
const MAX_REPLY_BYTES = 256 << 20;

/** A reply that will not be retried. A body that is not a JSON object is reported in `error`. */
export interface QuipuReply {
  status: number;
  body: JsonObject;
  /** The server's error message, or an empty string. */
  error: string;
}

/** An HTTP client for one quipu server. Every call is safe to repeat, so it retries during an outage. */
export interface QuipuClient {
  readonly url: string;
  /**
   * Sends a GET, or a POST if there is a body. Returns the reply whatever its status, unless that status is retried.
   * @throws {Failure} `store_unavailable` once an outage has outlasted the retries.
   */
  send(path: string, body?: JsonObject): Promise<QuipuReply>;
  /** As `send`, but throws unless the call succeeded. */
  call(path: string, body?: JsonObject): Promise<JsonObject>;
  /** Returns the failure to throw for a reply that the caller cannot use. */
  failure(path: string, reply: QuipuReply): Failure;
}

/** Creates a client, with the token from the environment or the token file. It sends nothing yet. */
export function quipuClient(url: string, env: Env): QuipuClient {
  const token = readToken(env);
  const headers: Record<string, string> = { "Content-Type": "application/json", "X-Quipu-Client": "shuttle" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const firstBackoffMs = Number(env("HEDDLE_QUIPU_BACKOFF_MS")) || FIRST_BACKOFF_MS;

  async function send(path: string, body?: JsonObject): Promise<QuipuReply> {
    const request = body === undefined ? { headers } : { headers, method: "POST", body: JSON.stringify(body) };
    for (let attempt = 1;; attempt++) {
      const outcome = await exchange(url + path, request);
      if ("status" in outcome) return outcome;
      if (attempt === MAX_ATTEMPTS) {
        throw new Failure(
          "store_unavailable",
          `quipu at ${url} is unavailable (${path}, tried ${attempt} times): ${outcome.outage}. ` +
            "Nothing is lost; try again once it is back",
        );
      }
      await sleep(Math.min(MAX_BACKOFF_MS, Math.max(outcome.waitMs, firstBackoffMs * 2 ** (attempt - 1))));
    }
  }

  function failure(path: string, reply: QuipuReply): Failure {
    const message = `quipu at ${url} answered ${path} with ${reply.status}${reply.error && `: ${reply.error}`}`;
    return new Failure("store_unavailable", message + advice(reply));
  }

  async function call(path: string, body?: JsonObject): Promise<JsonObject> {
    const reply = await send(path, body);
    if (reply.status !== 200 || reply.error) throw failure(path, reply);
    return reply.body;
  }

  return { url, send, call, failure };
}

async function exchange(url: string, request: RequestInit): Promise<QuipuReply | { outage: string; waitMs: number }> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(new Error(`no reply in ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS);
  try {
    // Following a redirect would turn a write into a GET.
    const response = await fetch(url, { ...request, redirect: "manual", signal: timeout.signal });
    const reply = toReply(response.status, await readReply(response.body, `quipu at ${url}`, MAX_REPLY_BYTES));
    if (!isTransient(reply)) return reply;
    return {
      outage: `${reply.status} ${reply.error}`,
      waitMs: Number(response.headers.get("Retry-After")) * 1000 || 0,
    };
  } catch (error) {
    // Do not retry a reply that is too large, since the next one would be too.
    if (error instanceof Failure) throw error;
    const cause = error instanceof Error && error.cause ? error.cause : error;
    return { outage: messageOf(cause).replace(/^.*: (?=[^:]+$)/s, ""), waitMs: 0 };
  } finally {
    clearTimeout(timer);
  }
}

function toReply(status: number, text: string): QuipuReply {
  let body: unknown;
  try {
    body = JSON.parse(text || "{}");
  } catch {
    // Proxies and the server's own router answer in plain text or HTML.
  }
  const object = isObject(body) ? body : { error: /^\s*</.test(text) ? "a web page" : text };
  return { status, body: object, error: asText(object.error ?? "").slice(0, MAX_QUOTED_CHARS) };
}

function isTransient({ status, body, error }: QuipuReply): boolean {
  if (body.reason === "read_only_replica") return false;
  return status === 408 || status === 429 || status >= 500 || (status === 400 && error.startsWith("sqlite error:"));
}

function advice({ status, body, error }: QuipuReply): string {
  if (status === 401) return ". Put its token in QUIPU_AUTH_TOKEN, or in the file that QUIPU_AUTH_TOKEN_FILE names";
  if (status === 404) return ". The server is too old, or is not quipu";
  if (body.reason === "read_only_replica") return `. It is a replica; write to ${asText(body.primary)}`;
  if (error.includes("unknown rdf:type")) {
    return ". Its operator has to load the workflow shapes (quipu's governance set)";
  }
  return "";
}

function readToken(env: Env): string | undefined {
  let token = env("QUIPU_AUTH_TOKEN");
  try {
    token ??= Deno.readTextFileSync(expandHome(env("QUIPU_AUTH_TOKEN_FILE") ?? "~/.config/quipu/token", env));
  } catch {
    // Most servers need no token, and one that does answers 401.
    return undefined;
  }
  // Checked here because the error from fetch would quote it.
  if (/^[ -~]*$/.test(token.trim())) return token.trim();
  throw new Failure("bad_request", "the quipu token must be one line of ASCII text");
}

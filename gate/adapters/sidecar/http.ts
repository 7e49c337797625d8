// What passes between the sidecar's connections and its routes.
import type { FailureCode } from "../../../host/failure.ts";

/** A request line and headers. */
export interface RequestHead {
  readonly method: string;
  readonly target: string;
  /** Names in lower case and values, alternating, so that repeats show. */
  readonly headers: readonly string[];
}

/** A whole request. */
export interface Request extends RequestHead {
  readonly body: string;
  /** Aborts once the caller has stopped sending, for good or by a half-close. */
  readonly gone: AbortSignal;
  /**
   * Reserves memory from an owner's share so that the request can wait for a person, and returns whether there was
   * enough. A request must not wait long without it.
   */
  mayHold(owner: string): boolean;
}

/** An answer. */
export interface Reply {
  readonly status: number;
  readonly body: string;
  /** Why a request was refused. It goes in a header, since DeadBolt's bodies have no room for it. */
  readonly reason?: string;
  readonly contentType?: string;
}

/** What serves requests. */
export interface Handler {
  /** The most bytes that this request may have, headers included. */
  maxBytes(head: RequestHead): number;
  /** Returns the owner whose share of memory an ordinary request uses. The sender is not yet authenticated. */
  senderOf(head: RequestHead): string;
  /** Checks the sender of a large request before its body is read. Returns the owner of its memory, or a refusal. */
  screen(head: RequestHead): Promise<string | Reply>;
  /** Answers a request. It never rejects. */
  handle(request: Request): Promise<Reply>;
}

/** The most bytes in an ordinary request, headers included. */
export const MAX_REQUEST_BYTES = 65_536;

const STATUSES: Partial<Record<FailureCode, number>> = {
  bad_request: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
};

/** A 200 with a JSON body. */
export function ok(body: unknown): Reply {
  return { status: 200, body: JSON.stringify(body) };
}

/** A refusal in DeadBolt's form. A code that has no status of its own becomes 503 `store_unavailable`. */
export function refusal(code: FailureCode, reason: string): Reply {
  const status = STATUSES[code] ?? 503;
  return { status, body: JSON.stringify({ code: status === 503 ? "store_unavailable" : code }), reason };
}

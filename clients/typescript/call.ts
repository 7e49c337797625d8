// The types that pass between a dispatcher and a gate. Replies keep the sidecar's field names.

/** Any JSON value. */
export type Json = null | boolean | number | string | Json[] | JsonObject;

/** A JSON object. */
export interface JsonObject {
  [key: string]: Json | undefined;
}

/** Why a call was denied. A newer gate may add to these. */
export type DenyCode =
  | "killed"
  | "paused"
  | "purpose_exceeded"
  | "lease_expired"
  | "deadline_exceeded"
  | "store_unavailable"
  | "no_lease"
  | "policy_required"
  | "spend_cap"
  | "rate_limited"
  | "needs_human"
  | "unauthorized"
  | "forbidden"
  | "bad_request";

/** The call may run, once, now. */
export interface Allow {
  readonly decision: "allow";
  /** Names the call when its outcome is reported. */
  readonly call_id: string;
  /** The approved review that it used up. */
  readonly review_id?: string;
  /** The cid of the decision in evidence. */
  readonly evidence_id?: string;
}

/** The call must not run. */
export interface Denial {
  readonly decision: "deny";
  readonly code: DenyCode;
  /** The id of the deciding rule. The gate's own begin with `gate:`, and the client's with `client:`. */
  readonly rule: string;
  /** One sentence that a person or a model can act on. */
  readonly reason: string;
  /** The review that a person has been asked to settle. */
  readonly review_id?: string;
  readonly review_state?: "pending" | "denied";
  /** Set when only an approver's signature can approve the pending review. */
  readonly needs_signature?: true;
  readonly evidence_id?: string;
}

/** The gate's answer to a call. */
export type Decision = Allow | Denial;

/** How an admitted call ended. */
export type Outcome = "ok" | "error" | "cancelled";

/** Names the approval of an exact action. */
export interface Grant {
  readonly nonce: string;
  readonly expires_at: number;
}

/** How long to wait when a call needs a person. */
export interface HoldOptions {
  /** Up to 3600. Without it, the call is denied at once and its review stays pending. */
  readonly waitSecs?: number;
  /** Withdraws the call. */
  readonly signal?: AbortSignal;
}

/** What the gate is told about a call, beyond its agent and tool. */
export interface CallOptions extends HoldOptions {
  /** The host that the call connects to. */
  readonly dest?: string | null;
  /** What rules and reviewers see. */
  readonly arguments?: object;
  /** The directory that relative paths in the arguments start from. */
  readonly cwd?: string;
  /** Makes the call an exact action. */
  readonly grant?: Grant;
}

/** What a dispatcher needs from a gate. The sidecar client and the embedded gate both implement it. */
export interface Channel {
  /** Decides a call whose outcome will be reported. It never throws: every failure is a denial. */
  admitCall(agentId: string, tool: string, options?: CallOptions): Promise<Decision>;
  /**
   * Reports how a call ended, without waiting for a commit. It never throws: if the report is lost, the outcome stays
   * unknown.
   */
  reportOutcome(callId: string, outcome: Outcome): Promise<void>;
}

/** Returns the denial for a call that failed before the gate decided it. */
export function failed(code: DenyCode, cause: unknown): Denial {
  const reason = cause instanceof Error ? cause.message : String(cause);
  return { decision: "deny", code, rule: "client:failure", reason };
}

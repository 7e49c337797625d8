import type { DENY_CODES } from "../../host/failure.ts";

/** Why a call was denied. */
export type DenyCode = typeof DENY_CODES[number];

/** Who can ask a person in the gate's place: the host's own prompt, or an MCP proxy that the call goes on to. */
export type Delegate = "host" | "proxy";

/** A review that is left to a delegate, with the rule that asked for it. It is not an approval. */
export interface Delegation {
  readonly to: Delegate;
  readonly rule: string;
  readonly reason?: string;
}

/** The call may run, once, now. */
export interface Allow {
  readonly decision: "allow";
  /** The cid of the evidence record of this decision. */
  readonly evidenceId?: string;
  /** Identifies the call when its outcome is reported. */
  readonly callId?: string;
  /** The approved review that this call used up. */
  readonly reviewId?: string;
  /** For a workflow step, the approvers who signed it. */
  readonly approvedBy?: string[];
  /** Set when a person has yet to be asked, by one of the call's `delegates`. */
  readonly delegated?: Delegation;
}

/** The call must not run. */
export interface Denial {
  readonly decision: "deny";
  readonly code: DenyCode;
  /** The id of the deciding rule. The gate's own begin with `gate:`. */
  readonly rule: string;
  /** One sentence that a person or a model can act on. It never quotes an argument. */
  readonly reason: string;
  readonly evidenceId?: string;
  readonly reviewId?: string;
  readonly reviewState?: "pending" | "denied";
  /** Set when the review is pending and only an approver's signature can approve it. */
  readonly needsSignature?: true;
}

/** The gate's answer to a call. */
export type Verdict = Allow | Denial;

/** The rule of a denial that came from a failure, not from a decision. It has no evidence. */
export const FAILURE_RULE = "gate:failure";

/** Builds a denial. */
export function deny(code: DenyCode, rule: string, reason: string): Denial {
  return { decision: "deny", code, rule, reason };
}

/** Returns the arguments of the gate command that approves a denial's pending review. */
export function approveCommand({ reviewId, needsSignature }: Denial): string {
  return `approve ${reviewId}${needsSignature ? " --as NAME" : ""}`;
}

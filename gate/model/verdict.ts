import { Failure, messageOf } from "../../host/failure.ts";

/** Every reason for which a call can be denied. */
export const DENY_CODES = [
  "killed",
  "paused",
  "purpose_exceeded",
  "lease_expired",
  "deadline_exceeded",
  "store_unavailable",
  "no_lease",
  "policy_required",
  "spend_cap",
  "rate_limited",
  "needs_human",
  "unauthorized",
  "forbidden",
  "bad_request",
] as const;

/** Why a call was denied. */
export type DenyCode = typeof DENY_CODES[number];

/** The call may run, once, now. */
export interface Allow {
  readonly decision: "allow";
  /** The cid of the evidence record of this decision. */
  readonly evidenceId?: string;
  /** Names the call when its outcome is reported. */
  readonly callId?: string;
  /** The approved review that this call used up. */
  readonly reviewId?: string;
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
}

/** The gate's answer to a call. */
export type Verdict = Allow | Denial;

/** The rule of a denial that came from a failure, not from a decision. It has no evidence. */
export const FAILURE_RULE = "gate:failure";

/** Builds a denial. */
export function deny(code: DenyCode, rule: string, reason: string): Denial {
  return { decision: "deny", code, rule, reason };
}

/** Turns any failure into a denial. */
export function denyFor(error: unknown): Denial {
  const code = DENY_CODES.find((known) => error instanceof Failure && error.code === known);
  return deny(code ?? "store_unavailable", FAILURE_RULE, messageOf(error));
}

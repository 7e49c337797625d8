// A verdict as JSON, for the sidecar's replies and for `--json`.
import { DENY_CODES } from "../../../host/failure.ts";
import { isObject, type JsonObject } from "../../../seal/json.ts";
import { deny, FAILURE_RULE, type Verdict } from "../../model/verdict.ts";

/**
 * Converts a verdict to JSON. An allow always names the rule `gate:tools`, since only the tools list grants anything.
 */
export function verdictToWire(verdict: Verdict): JsonObject {
  const { decision, evidenceId: evidence_id, reviewId: review_id } = verdict;
  if (decision === "allow") return { decision, call_id: verdict.callId, rule: "gate:tools", review_id, evidence_id };
  const { code, rule, reason, reviewState: review_state, needsSignature: needs_signature } = verdict;
  return { decision, code, rule, reason, review_id, review_state, needs_signature, evidence_id };
}

/** Reads a verdict. Anything but a plain allow is a denial. */
export function verdictFromWire(wire: unknown): Verdict {
  const text = (key: string): string | undefined => {
    const value = isObject(wire) ? wire[key] : undefined;
    return typeof value === "string" ? value : undefined;
  };
  const ids = { evidenceId: text("evidence_id"), reviewId: text("review_id") };
  if (text("decision") === "allow") return { decision: "allow", callId: text("call_id"), ...ids };
  const code = DENY_CODES.find((known) => known === text("code")) ?? "store_unavailable";
  const reviewState = (["pending", "denied"] as const).find((known) => known === text("review_state"));
  const reason = text("reason") ?? "the sidecar's reply is not a verdict";
  const signed = isObject(wire) && wire.needs_signature === true && { needsSignature: true as const };
  return { ...deny(code, text("rule") ?? FAILURE_RULE, reason), ...ids, reviewState, ...signed };
}

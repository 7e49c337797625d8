// The replies that the proxy sends instead of the server.
import { RUN_RULE } from "../../decide/bound_run.ts";
import type { Denial, DenyCode } from "../../model/verdict.ts";
import { type Frame, frameOf } from "./frame.ts";

/** The error codes of JSON-RPC and MCP. */
export const RPC_CODES = {
  parse: -32700,
  request: -32600,
  method: -32601,
  params: -32602,
  internal: -32603,
  header: -32020,
  capability: -32021,
  version: -32022,
};

/** The code of a denial that cannot be a tool's result. MCP keeps -32768 to -32000 for itself. */
export const DENIED_CODE = -31403;

const DEADBOLT_META = "io.github.seanebones-lang/deadbolt";

const NEVER = ["never", "Do not retry this run."] as const;
const OTHERWISE = ["after_operator_intervention", "Do not retry without operator intervention."] as const;
const RETRIES: Partial<Record<DenyCode, readonly [retry: string, hint: string]>> = {
  killed: NEVER,
  lease_expired: NEVER,
  deadline_exceeded: NEVER,
  paused: ["after_operator_resume", "Wait for the operator to resume before retrying."],
  store_unavailable: ["after_service_recovery", "Stop calls until the operator verifies service recovery."],
};

/** The request that a denial answers. */
export interface Refused {
  readonly exactId: unknown;
  readonly isModern: boolean;
  /** Whether its sender expects a tool's result, which is what reaches the model. */
  readonly wantsToolResult: boolean;
}

/** Builds a JSON-RPC error that is not a denial by the gate. */
export function errorReply(id: unknown, code: number, reason: string): Frame {
  return frameOf({ id, error: { code, message: reason } });
}

/** Builds the reply to a malformed message. DeadBolt's callers compare the whole reply, so theirs has no reason. */
export function malformedReply(id: unknown, why: { code: number; reason: string }, asDeadbolt: boolean): Frame {
  const message = asDeadbolt ? "bad_request" : `bad_request: ${why.reason}`;
  return frameOf({ id, error: { code: why.code, message, data: { code: "bad_request" } } });
}

/** Builds the reply to a request that the gate has denied. */
export function denialReply(request: Refused, denial: Denial, asDeadbolt: boolean): Frame {
  const { code, rule, reviewId, reviewState } = denial;
  const [retry, hint] = RETRIES[code] ?? OTHERWISE;
  const pending = reviewState === "pending"
    ? `Approval is pending as ${reviewId}. The call has not run; retry the same call once a person has approved it.`
    : undefined;
  const reason = `${denial.reason.replace(/\.$/, "")} (rule ${rule}).`;
  const texts = asDeadbolt
    ? [`DeadBolt denied: ${code}. ${hint}`, ...pending === undefined ? [] : [pending]]
    : [`Heddle denied: ${code}: ${reason} ${pending ?? adviceFor(denial) ?? hint}`];
  const details = { code, rule, review_id: reviewId, review_state: reviewState };
  const meta = { [DEADBOLT_META]: { code, retry }, "heddle/denial": asDeadbolt ? undefined : details };
  const id = request.exactId;
  if (!request.wantsToolResult) {
    return frameOf({ id, error: { code: DENIED_CODE, message: texts.join(" "), data: meta } });
  }
  const content = texts.map((text) => ({ type: "text", text }));
  const resultType = request.isModern ? "complete" : undefined;
  return frameOf({ id, result: { resultType, isError: true, content, _meta: meta } });
}

/** Returns advice for a denial that the model can resolve without the operator, or undefined for any other. */
function adviceFor({ code, rule }: Denial): string | undefined {
  if (code === "rate_limited") return "Wait before retrying.";
  if (rule === RUN_RULE) return "Do not retry while the run stays in that state.";
  const isAboutArguments = code === "bad_request" || (code === "purpose_exceeded" && !rule.startsWith("gate:"));
  return isAboutArguments ? "Do not retry with the same arguments." : undefined;
}

import type { Call } from "../../model/call.ts";
import { describeEffect } from "../../model/effect.ts";
import { approveCommand, type Delegation, type Denial, FAILURE_RULE } from "../../model/verdict.ts";

/** A denial, with what the call would have done. */
export type HookDenial = Denial & Pick<Call, "effects">;

/** A call that the host is to ask its user about. */
export type HookPrompt = { decision: "ask" } & Delegation & Pick<Call, "effects">;

const MAX_EFFECTS_SHOWN = 3;
const STOP = "Stop, and tell the user: no other call will be allowed either.";
/** Rules that reject only the form of a call, and whose reason says how to fix it. */
const REPAIRABLE = /^gate:guard:(path|size)$/;
const ADVICE: Partial<Record<Denial["code"], string>> = {
  purpose_exceeded: "Do not work around this. Go on without it, or ask the user.",
  needs_human: "Do not repeat it or work around it. Go on without it, or ask the user.",
  rate_limited: "Wait before you try again.",
  spend_cap: "Tell the user, who can raise the cap.",
  paused: "Stop, and tell the user, who can resume the agent.",
  lease_expired: "Stop, and tell the user, who can resume the agent.",
};

/** Returns the text that the user reads in the host's prompt. */
export function explainPrompt({ rule, reason, effects = [] }: HookPrompt): string {
  const why = [
    ...new Set([...reason === undefined ? [] : [reason.replace(/[^.?!]$/, "$&.")], ...effects.map(describeEffect)]),
  ];
  return [`Heddle asks first (rule ${rule}).`, ...why].join(" ");
}

/**
 * Returns the text that tells the model why a call was denied, and what to do next. `prefix` is the start of a gate
 * command, such as `heddle gate`.
 */
export function explainDenial(denial: HookDenial, prefix: string, agentId: string): string {
  const { code, rule, reason, reviewState } = denial;
  const isAboutCall = code === "needs_human" || !rule.startsWith("gate:");
  const shown = [...new Set(isAboutCall ? denial.effects?.map(describeEffect) : [])].slice(0, MAX_EFFECTS_SHOWN);
  const why = [/[.?!]$/.test(reason) ? reason : `${reason}.`, ...shown].join(" ");
  if (rule === FAILURE_RULE) return `Heddle could not decide this call (${code}): ${why} Tell the user.`;
  const advice = reviewState === "pending"
    ? `Approval is pending. Ask the user to run \`${prefix} ${approveCommand(denial)}\` in a terminal of their own, ` +
      "then make the exact same call again."
    : rule === "gate:guard:signer"
    ? `You may sign only with \`--agent ${agentId}\`. Leave another agent's step to that agent, or ask the user.`
    : REPAIRABLE.test(rule)
    ? "Then try again."
    : ADVICE[rule === "gate:tool_name" ? "purpose_exceeded" : code] ?? STOP;
  return `Heddle denied this call (${code}, rule ${rule}): ${why} ${advice}`;
}

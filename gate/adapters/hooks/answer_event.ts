import { Failure } from "../../../host/failure.ts";
import { sha256Hex } from "../../../seal/sha256.ts";
import { callIdFor } from "../../admit/admit.ts";
import type { Admitter, Call, HoldOptions } from "../../model/call.ts";
import { isToken } from "../../model/token.ts";
import { type Delegate, FAILURE_RULE } from "../../model/verdict.ts";
import type { HookDenial, HookPrompt } from "./explain_denial.ts";
import type { Host } from "./hosts.ts";
import { incidentalArgs } from "./incidental_args.ts";
import type { InspectScope } from "./inspect_call.ts";
import type { HookEvent } from "./parse_event.ts";

/**
 * The longest id of a hook's agent. Any id has at most 128 characters, and a conversation and a subagent each add a
 * slash and up to 36.
 */
const MAX_AGENT_CHARS = 54;

/** The hook's host and agent, and its options for deciding a call. */
export interface HookOptions extends HoldOptions {
  readonly host: Host;
  readonly agentId: string;
  readonly scope: InspectScope;
  /** Returns whether a call of an MCP tool goes on to a proxy that will ask a person about it. */
  readonly isReviewedByProxy?: (call: Call) => Promise<boolean>;
}

/**
 * Asks the gate to decide a call, or records the call's outcome. Returns a denial, a question for the host's prompt, or
 * undefined if there is neither.
 * @throws {Failure} when a lease cannot be registered or an outcome cannot be recorded.
 */
export async function answerEvent(
  gate: Admitter,
  event: HookEvent,
  options: HookOptions,
): Promise<HookDenial | HookPrompt | undefined> {
  const { host, agentId, scope } = options;
  const ids = leaseIds(agentId, event.lineage);
  const own = ids.at(-1) ?? agentId;
  const { tool, key } = event.call;
  if (event.outcome !== undefined) return void await gate.reportOutcome(callIdFor(own, key), event.outcome);

  // The event after a call needs neither the guard nor the analyser.
  const { findProject, inspectCall } = await import("./inspect_call.ts");
  const incidental = incidentalArgs(tool, [event.host]);
  const call: Call = { ...event.call, incidental, agentId: own, tracked: true };
  const begunIn = findProject(event.project, scope.env);
  // Copilot CLI names only a subagent's parent, so a subagent's own subagents appear as if it were a conversation.
  // Before it starts one, it gets an alias with that id under its real lease, through which a kill reaches them.
  const namesParentOnly = event.host === "copilot" && ids.length > 1;
  let parentId = agentId;
  for (const childId of ids) {
    // Mark each parent as active. Only an agent's own calls extend its lease, and these parents may make none.
    const { denial } = await gate.standing({ agentId: parentId, active: true });
    if (denial?.rule === FAILURE_RULE) return denial;
    if (denial?.code === "no_lease" || denial?.code === "lease_expired") {
      // A child registered now would be stored as killed, and would stay killed after the operator fixes its parent. So
      // submit the call as the parent instead, which records the denial in evidence.
      await gate.admit({ ...call, agentId: parentId, tracked: false });
      return denial;
    }
    const isRegistered = namesParentOnly && childId !== own &&
      (await gate.standing({ agentId: childId })).denial?.code !== "no_lease";
    if (!isRegistered) {
      await gate.registerChild({ parentId, childId, project: parentId === agentId ? begunIn : undefined });
    }
    parentId = childId;
  }
  if (namesParentOnly && tool === "Agent") {
    await gate.registerChild({ parentId: own, childId: leaseIds(agentId, event.lineage.slice(1)).join() });
  }
  const { project = begunIn, denial } = await gate.standing({ agentId: own });
  if (denial?.rule === FAILURE_RULE) return denial;
  const found = await inspectCall(event.call, { ...scope, host, agentId, project });
  const delegates: Delegate[] = event.canPrompt ? ["host"] : [];
  if (await options.isReviewedByProxy?.({ ...call, ...found })) delegates.push("proxy");
  const verdict = await gate.admit({ ...call, ...found, delegates }, options);
  if (verdict.decision === "deny") return { ...verdict, effects: found.effects };
  return verdict.delegated?.to === "host"
    ? { ...verdict.delegated, decision: "ask", effects: found.effects }
    : undefined;
}

/**
 * Checks that an agent's id is valid, and short enough to append the ids of a conversation and a subagent.
 * @throws {Failure} `bad_request`.
 */
export function requireHookAgent(agentId: string): void {
  if (isToken(agentId) && agentId.length <= MAX_AGENT_CHARS) return;
  throw new Failure("bad_request", `the id of a hook's agent must be 1 to ${MAX_AGENT_CHARS} of A-Z a-z 0-9 _ . : / -`);
}

/**
 * Returns the lease ids `AGENT/CONVERSATION` and, in a subagent, `AGENT/CONVERSATION/SUBAGENT`. An id from the host is
 * hashed if it is too long or has other characters.
 */
function leaseIds(agentId: string, lineage: readonly string[]): string[] {
  const parts = lineage.map((id) => /^[\w-]{1,36}$/.test(id) ? id : `h.${sha256Hex(id).slice(0, 32)}`);
  return parts.map((_, at) => [agentId, ...parts.slice(0, at + 1)].join("/"));
}

// Asks the gate to decide a client's request.
import { Failure } from "../../../host/failure.ts";
import { exactMember, isObject, type Json } from "../../../seal/json.ts";
import { denyFor } from "../../admit/deny_for.ts";
import { refuseLostTool } from "../../admit/lost_tool.ts";
import { BINDING_RULE, RUN_RULE } from "../../decide/bound_run.ts";
import type { Call } from "../../model/call.ts";
import { approveCommand, type Denial, type Verdict } from "../../model/verdict.ts";
import { findMisspelled, type Frame, hasCaseCollision, memberAt } from "./frame.ts";
import { type Gating, note } from "./gating.ts";
import { readArguments } from "./read_arguments.ts";

/**
 * Methods that are dropped if they have no id. They are useless without an answer, but a server might still run them.
 */
const NEEDS_ID = new Set(["tools/call", "resources/read", "prompts/get"]);

/** A request that is being judged. */
export interface Judged {
  /** A hash of its tool and arguments. Set only for a modern call, which can take several rounds. */
  readonly action: string | undefined;
  /**
   * Called when the request needs a person. Returns a signal that aborts if the request is withdrawn, or undefined if
   * it cannot be held.
   */
  hold(): AbortSignal | undefined;
}

/** Returns why a `tools/call` is malformed, or undefined. */
export function callFault({ params: { name, arguments: args } }: Frame): string | undefined {
  if (typeof name !== "string" || name === "") return "'name' must be a tool's name";
  return args === undefined || isObject(args) ? undefined : "'arguments' must be an object";
}

/** Decides a well-formed `tools/call`. It never throws. */
export async function judgeCall(gating: Gating, frame: Frame, judged: Judged): Promise<Verdict> {
  const { gate, waitSecs } = gating;
  const { requestState, inputResponses } = frame.params;
  try {
    const call = callOf(gating, frame);
    const callId = judged.action === undefined || (requestState ?? inputResponses) === undefined
      ? undefined
      : gating.calls.takeRound(judged.action, requestState);
    if (callId !== undefined) return await judgeRound(gating, call, callId);
    const verdict = await gate.admit(call);
    if (verdict.decision === "allow" || verdict.reviewState !== "pending") return verdict;
    note(`'${call.tool}' needs a person: heddle gate ${approveCommand(verdict)}`);
    const signal = waitSecs > 0 ? judged.hold() : undefined;
    if (signal === undefined) return verdict;
    const held = await gate.admit(call, { waitSecs, signal, pending: verdict });
    return held.decision === "deny" && signal.aborted ? verdict : held;
  } catch (error) {
    return denyFor(error);
  }
}

/** Decides a request that moves data but calls no tool, such as `resources/read`. */
export async function checkNonToolRequest({ gate, agentId }: Gating): Promise<Verdict> {
  return (await gate.standing({ agentId, mcp: true, active: true })).denial ?? { decision: "allow" };
}

/**
 * Returns whether to forward a message that has no id but is not an MCP notification. A dropped `tools/call` is
 * recorded in evidence.
 */
export async function judgeIdless(gating: Gating, frame: Frame): Promise<boolean> {
  const { method = "", params } = frame;
  if (!NEEDS_ID.has(method)) return (await checkNonToolRequest(gating)).decision === "allow";
  note(`dropped a ${method} that has no id`);
  if (method === "tools/call" && callFault(frame) === undefined) {
    await gating.gate.admit({ agentId: gating.agentId, tool: String(params.name), mcp: true, guarded: "id" });
  }
  return false;
}

/**
 * Returns whether a denial also cancels the calls in progress. A pause, a spent budget or a run's state only stops new
 * calls from starting.
 */
export function endsCalls({ code, rule }: Denial): boolean {
  if (rule === RUN_RULE || rule === BINDING_RULE) return false;
  return rule === "gate:halt" || !["paused", "spend_cap", "policy_required"].includes(code);
}

function callOf({ agentId, server, listed, grants, relativeTo }: Gating, { params, text }: Frame): Call {
  const tool = String(params.name);
  const args = isObject(params.arguments) ? params.arguments : {};
  if (hasCaseCollision(args)) throw new Failure("bad_request", "two keys in the arguments differ only in case");
  const { digest, schema } = listed.get(tool) ?? {};
  const misspelled = findMisspelledArgument(schema, args);
  if (misspelled !== undefined) {
    throw new Failure("bad_request", `the argument '${misspelled}' must be written exactly like that`);
  }
  const { dest, spendUsd } = readArguments(args);
  return {
    agentId,
    tool,
    dest,
    spendUsd,
    arguments: args,
    exactArguments: () => exactMember(text, ["params", "arguments"]),
    cwd: relativeTo,
    mcp: true,
    tracked: true,
    grant: grants?.get(tool),
    definition: { server, digest },
  };
}

/**
 * Finds an argument whose name differs only in case from one in the tool's schema. A server that ignores case would
 * read `PATH` as `path`, while a rule would see no `path` at all.
 */
function findMisspelledArgument(schema: Json | undefined, value: Json | undefined): string | undefined {
  if (!isObject(schema) || typeof value !== "object" || value === null) return undefined;
  const { properties, items } = schema;
  const misspelled = isObject(properties) ? findMisspelled(Object.keys(value), Object.keys(properties)) : undefined;
  return misspelled ?? Object.entries(value).values()
    .map(([key, member]) => findMisspelledArgument(Array.isArray(value) ? items : memberAt(properties, key), member))
    .find(Boolean);
}

/**
 * Decides a later round of a call. The call was admitted and charged in its first round, so this checks only that the
 * agent still has the tool.
 */
async function judgeRound({ gate, calls }: Gating, call: Call, callId: string): Promise<Verdict> {
  const denial = await refuseLostTool(gate, call, { active: true, isPaidFor: true });
  if (denial === undefined) return { decision: "allow", callId };
  calls.end(callId, "cancelled");
  return denial;
}

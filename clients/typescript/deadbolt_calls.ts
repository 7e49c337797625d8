// DeadBolt's functions, on DeadBolt's routes. Callers compare their replies whole, so no key may be added.
import { type Action, copyAction } from "./action.ts";
import type { DenyCode, JsonObject } from "./call.ts";
import { type Reply, request } from "./request.ts";

/** A denial, or a request that failed. `reason` is not enumerable. */
export interface Refusal {
  readonly decision: "deny";
  readonly code: DenyCode;
  readonly reason?: string;
  readonly ok?: undefined;
}

/** The answer to a bare admission. */
export type Admission = { readonly decision: "allow" } | Refusal;

/** The answer to an operator's request. */
export type Done<Fields = unknown> =
  | { readonly ok: true } & Fields
  | { readonly ok: false; readonly code: string; readonly reason?: string }
  | Refusal;

/** The parts of an agent's policy to replace. */
export interface PolicyFields {
  readonly tools?: readonly string[];
  readonly dest?: readonly string[];
  readonly offline_tools?: readonly string[];
  readonly irreversible?: readonly string[];
  readonly spend_cap?: number;
}

/** One lease. */
export interface LeaseStatus {
  readonly agent_id: string;
  readonly state: "active" | "paused" | "killed" | "expired" | "deadline_exceeded";
  readonly parent_id: string | null;
  readonly expires_at: number;
  readonly hard_deadline_at: number | null;
  readonly supervision_root: string | null;
  readonly clips: string[];
  readonly swarm_task_id: string | null;
}

/** Creates a lease unless the id exists. With `activityRenewal: false`, only a supervisor renews it. */
export function ensure(agentId: string, options: { activityRenewal?: boolean } = {}): Promise<Done> {
  return ask("/ensure", { agent_id: agentId, activity_renewal: options.activityRenewal });
}

/** Asks the gate to admit a call, without sending its arguments or reporting its outcome. */
export async function admit(agentId: string, tool: string, dest?: string | null): Promise<Admission> {
  return admissionOf(await request("/admit", { agent_id: agentId, tool, dest }));
}

/** Asks the gate to admit an exact action, which uses up its grant. */
export async function admitAction(action: Action<object>): Promise<Admission> {
  let copy: typeof action;
  try {
    copy = copyAction(action);
  } catch (error) {
    return refusal("bad_request", error instanceof Error ? error.message : String(error));
  }
  return admissionOf(await request("/admit-action", copy));
}

/** Replaces the named parts of an agent's policy. */
export async function policy(agentId: string, fields: PolicyFields): Promise<Done> {
  // JSON would carry NaN as null, which leaves the cap as it was and reports success.
  if (!Number.isFinite(fields.spend_cap ?? 0)) return refusal("bad_request", "'spend_cap' must be a finite number");
  return await ask("/policy", { ...fields, agent_id: agentId });
}

/** Reports spend that has already happened. */
export function spend(agentId: string, usd: number): Promise<Done<{ spend_usd: number; code: "ok" | "spend_cap" }>> {
  return ask("/spend", { agent_id: agentId, usd });
}

/** Creates a child lease unless it exists. */
export function registerChild(
  parent: string,
  child: string,
  swarmTaskId?: string | null,
): Promise<{ readonly live?: boolean; readonly code?: string; readonly reason?: string }> {
  return ask("/register_child", { parent, child, swarm_task_id: swarmTaskId });
}

/** Returns every lease, or the one that is named. */
export async function status(
  agentId?: string | null,
): Promise<{ readonly agents?: LeaseStatus[]; readonly code?: string; readonly reason?: string }> {
  const reply = await request(
    typeof agentId === "string" ? `/status?${new URLSearchParams({ agent: agentId })}` : "/status",
  );
  return explained(reply.status === 200 ? reply.body : { code: codeOf(reply) }, reply.reason);
}

async function ask<Answer>(path: string, body: object): Promise<Answer | Refusal> {
  const reply = await request(path, body);
  // Each route answers in its own shape.
  return reply.status === 200 ? explained(reply.body, reply.reason) as Answer : refusal(codeOf(reply), reply.reason);
}

function admissionOf(reply: Reply): Admission {
  const { decision, code }: JsonObject = reply.status === 200 ? reply.body : {};
  if (decision === "allow" && code === undefined) return { decision };
  // A code that this client does not know is still a denial.
  return refusal(decision === "deny" && typeof code === "string" ? code as DenyCode : codeOf(reply), reply.reason);
}

function codeOf({ status }: Reply): DenyCode {
  return status === 401 ? "unauthorized" : status === 403 ? "forbidden" : "store_unavailable";
}

function refusal(code: DenyCode, reason: string): Refusal {
  return explained({ decision: "deny", code }, reason);
}

function explained<const Answer extends object>(answer: Answer, reason: string): Answer {
  const failed = "code" in answer && Reflect.get(answer, "ok") !== true;
  return failed ? Object.defineProperty(answer, "reason", { value: reason }) : answer;
}

import { eventsOf } from "../model/events.ts";
import { timeOf } from "../model/record.ts";
import type { Reports } from "../store/backend.ts";

/** An admitted call whose caller was to report how it ended. */
export interface TrackedCall {
  call_id: string;
  agent_id: string;
  tool: string;
  admitted_at: number;
  /** `unknown` until it has been reported. */
  outcome: string;
}

/** The admitted calls that have no outcome, oldest first. */
export async function unknownCalls(reports: Reports, agentId?: string): Promise<TrackedCall[]> {
  const calls: TrackedCall[] = [];
  for await (const { id, agentId: agent_id, tool, admittedAt } of reports.rows("call")) {
    if ((agentId ?? agent_id) !== agent_id) continue;
    calls.push({ call_id: id, agent_id, tool, admitted_at: admittedAt, outcome: "unknown" });
  }
  return calls.sort((one, other) => one.admitted_at - other.admitted_at || one.call_id.length - other.call_id.length);
}

/** Every tracked call in the evidence: those that have ended in the order that they did, then the rest. */
export async function* trackedCalls(reports: Reports, agentId?: string): AsyncGenerator<TrackedCall> {
  const open = new Map<string, TrackedCall>();
  for await (const event of eventsOf(reports.evidence({ agentIds: agentId === undefined ? undefined : [agentId] }))) {
    const { kind, payload } = event;
    if ((kind !== "decision" && kind !== "call_outcome") || payload.call_id === undefined) continue;
    const { call_id, agent_id, tool } = payload;
    const earlier = open.get(call_id);
    open.delete(call_id);
    if (kind === "call_outcome") {
      if (earlier !== undefined) yield { ...earlier, outcome: payload.result };
      continue;
    }
    if (earlier !== undefined) {
      // Only a restore that left a gap can have lost sight of the earlier call.
      if (payload.displaced_to === undefined) yield earlier;
      else open.set(payload.displaced_to, { ...earlier, call_id: payload.displaced_to });
    }
    open.set(call_id, { call_id, agent_id, tool, admitted_at: timeOf(event), outcome: "unknown" });
  }
  yield* open.values();
}

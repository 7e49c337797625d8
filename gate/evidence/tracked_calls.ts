import { recordsOf, timeOf } from "../model/record.ts";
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
  for await (const record of recordsOf(reports.evidence({ agentIds: agentId === undefined ? undefined : [agentId] }))) {
    const { call_id, displaced_to, agent_id = "", tool, result } = record.payload;
    if (typeof call_id !== "string") continue;
    const earlier = open.get(call_id);
    open.delete(call_id);
    if (record.kind === "call_outcome") {
      if (earlier !== undefined) yield { ...earlier, outcome: String(result) };
      continue;
    }
    if (earlier !== undefined) {
      // Only a restore that left a gap can have lost sight of the earlier call.
      if (typeof displaced_to !== "string") yield earlier;
      else open.set(displaced_to, { ...earlier, call_id: displaced_to });
    }
    open.set(call_id, { call_id, agent_id, tool: String(tool), admitted_at: timeOf(record), outcome: "unknown" });
  }
  yield* open.values();
}

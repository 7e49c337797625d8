import { eventsIn } from "../model/events.ts";
import { timeOf } from "../model/record.ts";
import type { Reports } from "../store/backend.ts";
import { type AgentFilter, selectRecords } from "./agent_filter.ts";

/** An admitted call whose caller was to report how it ended. */
export interface TrackedCall {
  call_id: string;
  agent_id: string;
  tool: string;
  admitted_at: number;
  /** `unknown` until it has been reported. */
  outcome: string;
}

/**
 * How many calls may be buffered behind one with no outcome, before checking whether the store still lacks its outcome.
 */
const MAX_WAITING = 4096;

/** The admitted calls that have no outcome, oldest first: all, or those of an agent, or those that a filter selects. */
export async function unknownCalls(reports: Reports, agents?: string | AgentFilter): Promise<TrackedCall[]> {
  const calls: TrackedCall[] = [];
  for await (const { id, agentId: agent_id, tool, admittedAt } of reports.rows("call")) {
    if (typeof agents === "string" ? agents !== agent_id : await agents?.has(agent_id) === false) continue;
    calls.push({ call_id: id, agent_id, tool, admitted_at: admittedAt, outcome: "unknown" });
  }
  return calls.sort((one, other) => one.admitted_at - other.admitted_at || one.call_id.length - other.call_id.length);
}

/** Every tracked call in the evidence, in the order of admission. */
export async function* trackedCalls(reports: Reports, agents?: AgentFilter): AsyncGenerator<TrackedCall> {
  const unknown = new Map((await unknownCalls(reports, agents)).map((call) => [call.call_id, call.admitted_at]));
  const open = new Map<string, TrackedCall>();
  // A set keeps its order, and yields its first member in constant time.
  const waiting = new Set<TrackedCall>();
  const first = waiting.values();
  let front: TrackedCall | undefined;
  for await (const event of eventsIn(selectRecords(reports, agents))) {
    const { kind, payload } = event;
    if ((kind !== "decision" && kind !== "call_outcome") || payload.call_id === undefined) continue;
    const { call_id, agent_id, tool } = payload;
    const earlier = open.get(call_id);
    open.delete(call_id);
    if (kind === "decision") {
      // `displaced_to` is missing only if a restore with a gap lost the earlier call's row.
      if (earlier && payload.displaced_to) open.set(earlier.call_id = payload.displaced_to, earlier);
      const call = { call_id, agent_id, tool, admitted_at: timeOf(event), outcome: "unknown" };
      open.set(call_id, call);
      waiting.add(call);
    } else if (earlier !== undefined) earlier.outcome = payload.result;
    while (waiting.size > 0 && (front ??= first.next().value) !== undefined) {
      const isLost = waiting.size > MAX_WAITING && unknown.get(front.call_id) === front.admitted_at;
      if (open.get(front.call_id) === front && !isLost) break;
      waiting.delete(front);
      yield front;
      front = undefined;
    }
  }
  yield* waiting;
}

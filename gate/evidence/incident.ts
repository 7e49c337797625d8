import type { Gate } from "../admit/gate.ts";
import { eventsIn } from "../model/events.ts";
import { moneyJson } from "../model/money.ts";
import { timeOf } from "../model/record.ts";
import { requireLease, subtreeOf } from "../store/lineage.ts";
import { AgentFilter, selectRecords } from "./agent_filter.ts";
import { ruleOf } from "./export.ts";

/**
 * All that an agent and its descendants did, in DeadBolt's incident shape, for `JSON.stringify`. `withRule` adds
 * each denial's rule.
 * @throws {Failure} `not_found`.
 */
export async function incident(gate: Gate, agentId: string, { withRule = false } = {}): Promise<object> {
  const { lease, agentIds } = await gate.read((ledger) => {
    const lease = requireLease(ledger, agentId);
    return { lease, agentIds: subtreeOf(ledger, lease).map(({ id }) => id) };
  });
  const [decisions, inferred, offlineChanges]: [object[], object[], object[]] = [[], [], []];
  let firstSeen: number | null = null;
  for await (const event of eventsIn(selectRecords(gate.reports, new AgentFilter(gate, agentId)))) {
    const { cid, class: type, kind, premises, payload } = event;
    const ts = timeOf(event);
    firstSeen = Math.min(firstSeen ?? ts, ts);
    if (kind === "purpose_exceeded") inferred.push({ cid, class: type, kind, premises, tool: payload.tool, ts });
    else if (kind === "decision") {
      decisions.push({
        cid,
        class: type,
        code: payload.code,
        kind,
        tool: payload.tool,
        ts,
        ...withRule && ruleOf(event),
      });
    } else if (kind === "policy" && payload.offline_tools) {
      const { agent_id, offline_tools } = payload;
      offlineChanges.push({ agent_id, cid, class: type, kind, offline_tools, ts });
    }
  }
  return {
    agent: agentId,
    children: agentIds.slice(1),
    decisions,
    first_seen: firstSeen,
    hard_deadline_at: lease.deadlineAt ?? null,
    inferred,
    killed_at: lease.state === "killed" ? lease.updatedAt : null,
    offline_policy_changes: offlineChanges,
    policy: {
      dest_allow: lease.dest ?? null,
      irreversible: lease.irreversible ?? null,
      offline_tools: lease.offlineTools ?? null,
      spend_cap_usd: lease.spendCap === undefined ? null : moneyJson(lease.spendCap),
      spend_usd: moneyJson(lease.spent),
      subtree_spend_usd: moneyJson(lease.subtreeSpent),
      tools_allow: lease.tools ?? null,
    },
    supervision_root: lease.supervisionRoot ?? null,
  };
}

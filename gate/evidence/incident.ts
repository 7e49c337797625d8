import type { Gate } from "../admit/gate.ts";
import { moneyJson } from "../model/money.ts";
import { recordsOf, timeOf } from "../model/record.ts";
import { requireLease, subtreeOf } from "../store/lineage.ts";

/**
 * All that an agent and its descendants did, in DeadBolt's incident shape, for `JSON.stringify`.
 * @throws {Failure} `not_found`.
 */
export async function incident(gate: Gate, agentId: string): Promise<object> {
  const { lease, agentIds } = await gate.read((ledger) => {
    const lease = requireLease(ledger, agentId);
    return { lease, agentIds: subtreeOf(ledger, lease).map(({ id }) => id) };
  });
  const [decisions, inferred, offlineChanges]: [object[], object[], object[]] = [[], [], []];
  let firstSeen: number | null = null;
  for await (const record of recordsOf(gate.reports.evidence({ agentIds }))) {
    const { cid, kind, premises, payload: { agent_id, tool, code, offline_tools } } = record;
    const ts = timeOf(record);
    firstSeen = Math.min(firstSeen ?? ts, ts);
    if (record.class === "inferred") inferred.push({ cid, class: record.class, kind, premises, tool, ts });
    else if (kind === "decision") decisions.push({ cid, class: record.class, code, kind, tool, ts });
    else if (kind === "policy" && offline_tools) {
      offlineChanges.push({ agent_id, cid, class: record.class, kind, offline_tools, ts });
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

import { POLICY_ROW } from "../gate/model/rows.ts";
import { storedAgents } from "../gate/policy/live_policy.ts";
import type { Kept } from "../gate/policy/starter.ts";
import { leaseOf } from "../gate/store/lineage.ts";
import { processEnv } from "../host/paths.ts";
import { gateFinder } from "./join/guard_moves.ts";

/**
 * Returns what would be lost by applying a policy file that names only `agentId`: the rest of the file that was last
 * applied, and whether that agent already has a policy (`isTaken`). It neither creates nor migrates a store.
 */
export async function policyInForce(agentId?: string): Promise<Kept & { isTaken: boolean }> {
  using finder = gateFinder(processEnv);
  const gate = await finder.find();
  if (gate === undefined) return { agents: [], isTaken: false };
  return await gate.read((ledger) => {
    const { agentIds = [], notify, approvers: keys } = ledger.get("policy", POLICY_ROW) ?? {};
    const unkilled = agentIds.filter((id) => (leaseOf(ledger, id)?.state ?? "killed") !== "killed");
    const agents = [...storedAgents(ledger, unkilled)].filter(([id]) => id !== agentId);
    const approvers = keys && Object.fromEntries(
      [...Map.groupBy(keys, ({ approver }) => approver)].map(([name, own]) => [name, own.map(({ key }) => key)]),
    );
    const isTaken = agentId !== undefined && ledger.get("lease", agentId)?.tools !== undefined;
    return { agents, notify, approvers, isTaken };
  });
}

import { POLICY_ROW, type Row } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";
import { leaseOf, lineageOf, requireLease } from "../store/lineage.ts";
import type { StoreReader } from "../store/store.ts";
import type { AgentEntry } from "./policy_schema.ts";
import { storedAgent } from "./stored_agent.ts";

/** The policy in force, whether a file or a single command set it. */
export interface LivePolicy {
  /** What is known of the file that was last applied. */
  applied: Row<"policy"> | undefined;
  agents: Map<string, AgentEntry>;
}

/**
 * Reads the policy of one agent and its ancestors, or else of each agent that has one of its own and is not killed.
 * @throws {Failure} `not_found` for an unknown agent.
 */
export async function livePolicy(store: StoreReader, agentId?: string): Promise<LivePolicy> {
  const ids = agentId === undefined ? [] : [agentId];
  for await (const lease of agentId === undefined ? store.reports.rows("lease") : []) {
    const { tools, defaultTools, dest, irreversible, spendCap, rulesId } = lease;
    const hasPolicy = tools ?? defaultTools ?? dest ?? irreversible ?? spendCap ?? rulesId ?? lease.workflowIds;
    if (hasPolicy !== undefined && lease.state !== "killed") ids.push(lease.id);
  }
  return await store.read((ledger) => {
    const applied = ledger.get("policy", POLICY_ROW);
    const named = agentId === undefined ? applied?.agentIds ?? [] : [];
    const unkilled = named.filter((id) => (leaseOf(ledger, id)?.state ?? "killed") !== "killed");
    return { applied, agents: storedAgents(ledger, [...unkilled, ...ids]) };
  });
}

/** Returns the stored policy of some agents and their ancestors, parents first. */
export function storedAgents(ledger: Ledger, ids: readonly string[]): Map<string, AgentEntry> {
  const agents = new Map<string, AgentEntry>();
  for (const id of ids) {
    for (const lease of lineageOf(ledger, requireLease(ledger, id).id).reverse()) {
      if (!agents.has(lease.id)) agents.set(lease.id, storedAgent(ledger, lease));
    }
  }
  return agents;
}

// The warnings that `apply` prints when a policy could stop an agent unexpectedly.
import { applyPolicy } from "../../gate/policy/apply_policy.ts";
import type { ParsedPolicy } from "../../gate/policy/parse_policy.ts";
import type { AgentEntry, PolicyFile } from "../../gate/policy/policy_schema.ts";
import { POLICY_ROW } from "../../gate/model/rows.ts";
import type { Ledger } from "../../gate/store/ledger.ts";
import { lineageOf } from "../../gate/store/lineage.ts";

/**
 * Returns the agents that have tools, and would have none under a policy. It applies the policy to the ledger, so call
 * it inside a read, which discards changes.
 */
export function agentsLosingAll(ledger: Ledger, policy: ParsedPolicy): string[] {
  const hasTools = (id: string): boolean => {
    const lineage = lineageOf(ledger, id);
    const lists = lineage.map(({ tools, defaultTools }) => tools ?? defaultTools).filter((list) => list !== undefined);
    return lineage[0]?.state !== "killed" && lists.length > 0 && lists.every((list) => list.length > 0);
  };
  const named = new Set([...ledger.get("policy", POLICY_ROW)?.agentIds ?? [], ...Object.keys(policy.file.agents)]);
  const working = [...named].filter(hasTools);
  applyPolicy(ledger, policy);
  return working.filter((id) => !hasTools(id));
}

/** Returns a warning for each agent that has the default idle time because the file sets none for it or an ancestor. */
export function idleWarnings({ agents }: PolicyFile, stored: ReadonlyMap<string, AgentEntry>): string[] {
  const isChosen = (id: string | undefined): boolean =>
    id !== undefined && (agents[id]?.idle !== undefined || isChosen(agents[id]?.parent));
  return Object.keys(agents).filter((id) => stored.has(id) && (stored.get(id)?.idle ?? "1m") === "1m" && !isChosen(id))
    .map((id) => `agent '${id}' will expire after 60 s without a call; give it "idle": "none", or a time such as "8h"`);
}

import type { Reports, Subtree } from "../store/backend.ts";
import type { Operation } from "../store/store.ts";
import { kill, killTop } from "./stop.ts";

/** The most leases that a kill rewrites under the write lock, which takes some 40 ms. */
export const MAX_REWRITTEN = 2000;

/**
 * Ends an agent and all its descendants permanently, in a time that does not grow with their number, and counts them.
 * @throws {Failure} `not_found`.
 */
export async function killAgent(
  gate: { reports: Reports; control<T>(operation: Operation<T>): Promise<T> },
  agentId: string,
): Promise<{ revoked: number; swarm: number }> {
  const count = (limit?: number): Promise<Subtree> => gate.reports.countSubtree(agentId, limit);
  if ((await count(MAX_REWRITTEN)).leases < MAX_REWRITTEN) return await gate.control((ledger) => kill(ledger, agentId));
  await gate.control((ledger) => killTop(ledger, agentId));
  const { leases, swarm } = await count();
  return { revoked: leases, swarm };
}

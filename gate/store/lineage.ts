// Reads leases together with their ancestors. A kill of many descendants rewrites only the top lease, so these
// functions report every lease below it as killed too.
import { Failure } from "../../host/failure.ts";
import { endOf, MAX_LINEAGE } from "../model/lease.ts";
import type { Lease } from "../model/rows.ts";
import { requireToken } from "../model/token.ts";
import type { Ledger } from "./ledger.ts";

/** A lease and its ancestors, nearest first, as far as they can be followed. Empty for an unknown agent. */
export function lineageOf(ledger: Ledger, agentId: string): Lease[] {
  const lineage: Lease[] = [];
  for (let lease = ledger.get("lease", agentId); lease !== undefined && lineage.length < MAX_LINEAGE;) {
    lineage.push(lease);
    lease = lease.parentId === undefined ? undefined : ledger.get("lease", lease.parentId);
  }
  const killedAt = lineage.findLastIndex(({ state }) => state === "killed");
  return killedAt < 1
    ? lineage
    : lineage.map((lease, level) => level < killedAt ? inheritKill(lineage[killedAt], lease) : lease);
}

/** Returns an agent's lease, marked as killed if any ancestor was killed. */
export function leaseOf(ledger: Ledger, agentId: string): Lease | undefined {
  return lineageOf(ledger, agentId)[0];
}

/** Returns `lease` marked as killed if `ancestor` was killed, and otherwise unchanged. */
export function inheritKill(ancestor: Lease | undefined, lease: Lease): Lease {
  if (ancestor?.state !== "killed" || lease.state === "killed") return lease;
  return { ...lease, state: "killed", expiresAt: 0, updatedAt: ancestor.updatedAt };
}

/** A lease and all its descendants, breadth first. */
export function subtreeOf(ledger: Ledger, top: Lease): Lease[] {
  const subtree = [top];
  // Each lease has one parent, so any cycle must pass through the top.
  for (const lease of subtree) {
    for (const child of ledger.owned("lease", lease.id)) {
      if (child.id !== top.id) subtree.push(inheritKill(lease, child));
    }
  }
  return subtree;
}

/**
 * Returns the lease that an operator names. With `need`, it must be `unkilled`, or still `live`.
 * @throws {Failure} `not_found`, `killed`, or `bad_request` for one that has expired.
 */
export function requireLease(ledger: Ledger, agentId: string, need?: "unkilled" | "live"): Lease {
  requireToken("agent id", agentId);
  const lease = leaseOf(ledger, agentId);
  if (lease === undefined) throw new Failure("not_found", `there is no agent '${agentId}'; create it with \`ensure\``);
  const end = endOf(lease, ledger.now);
  if (need !== undefined && end === "killed") {
    throw new Failure("killed", `agent '${agentId}' was killed, which is final; use a new id`);
  }
  if (need === "live" && end !== undefined) {
    const what = end === "lease_expired" ? "has expired" : "is past its deadline";
    throw new Failure("bad_request", `the lease of agent '${agentId}' ${what}`);
  }
  return lease;
}

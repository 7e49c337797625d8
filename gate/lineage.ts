import { Failure } from "../host/failure.ts";
import type { Ledger, Moment } from "./store/ledger.ts";
import { type Lease, NEVER } from "./store/rows.ts";
import { requireToken } from "./token.ts";

/** The most leases on the way from an agent up to its root. */
export const MAX_LINEAGE = 1024;

/** A lease and its ancestors, nearest first, as far as they can be followed. Empty for an unknown agent. */
export function lineageOf(ledger: Ledger, agentId: string): Lease[] {
  const lineage: Lease[] = [];
  for (let lease = ledger.get("lease", agentId); lease !== undefined && lineage.length < MAX_LINEAGE;) {
    lineage.push(lease);
    lease = lease.parentId === undefined ? undefined : ledger.get("lease", lease.parentId);
  }
  return lineage;
}

/** Whether a lineage ends at a root, with no gap or cycle, and agrees on who supervises it. */
export function isSound(lineage: readonly Lease[]): boolean {
  const root = lineage.at(-1);
  if (root === undefined || root.parentId !== undefined || (root.supervisionRoot ?? root.id) !== root.id) return false;
  return lineage.every((lease) => lease.supervisionRoot === root.supervisionRoot);
}

/** A lease and all its descendants, breadth first. */
export function subtreeOf(ledger: Ledger, top: Lease): Lease[] {
  const subtree = [top];
  // Each lease has one parent, so only the top can come round again.
  for (const lease of subtree) {
    for (const child of ledger.owned("lease", lease.id)) if (child.id !== top.id) subtree.push(child);
  }
  return subtree;
}

/** Why a lease has ended, if it has. A paused lease has not. */
export function endOf(lease: Lease, now: number): "killed" | "deadline_exceeded" | "lease_expired" | undefined {
  if (lease.state === "killed") return "killed";
  if (now >= (lease.deadlineAt ?? NEVER)) return "deadline_exceeded";
  return lease.lapsed ?? (now >= lease.expiresAt ? "lease_expired" : undefined);
}

/** The expiry that a lease gets from activity, or a renewal, at this moment. */
export function nextExpiry(lease: Pick<Lease, "idleSecs" | "deadlineAt">, moment: Moment): number {
  const idleSecs = lease.idleSecs === "process" ? moment.idleSecs : lease.idleSecs;
  return Math.min(idleSecs === "none" ? NEVER : moment.now + idleSecs, lease.deadlineAt ?? NEVER);
}

/** The least time without a call that would end a lease of a lineage. A supervised lease does not live on calls. */
export function shortestIdleSecs(lineage: readonly Lease[], moment: Moment): number | undefined {
  const times = lineage.flatMap(({ idleSecs, supervisionRoot }) =>
    idleSecs === "none" || supervisionRoot !== undefined ? [] : idleSecs === "process" ? moment.idleSecs : idleSecs
  );
  return times.length === 0 ? undefined : Math.min(...times);
}

/**
 * The lease that an operator names: any, one that is `unkilled`, or one that is still `live`.
 * @throws {Failure} `not_found`, `killed`, or `bad_request` for one that has run out.
 */
export function requireLease(ledger: Ledger, agentId: string, need?: "unkilled" | "live"): Lease {
  requireToken("agent id", agentId);
  const lease = ledger.get("lease", agentId);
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

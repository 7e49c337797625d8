// Functions that depend only on a lease's own fields.
import { ZERO } from "./money.ts";
import { type Lease, NEVER } from "./rows.ts";

/** The current time, and the default idle time. */
export interface Moment {
  /** Whole Unix seconds. */
  readonly now: number;
  readonly nowMs: number;
  /** The idle time that this process assigns to new leases. */
  readonly idleSecs: number;
}

/** The most leases from an agent up to its root. */
export const MAX_LINEAGE = 1024;

/** Returns a lease that has no policy and has already expired, for the caller to fill in. */
export function blankLease(id: string, now: number): Lease {
  const lists = { clips: [], exactTools: [], approvals: [] };
  return {
    id,
    state: "active",
    updatedAt: now,
    expiresAt: 0,
    idleSecs: "process",
    ...lists,
    spent: ZERO,
    subtreeSpent: ZERO,
  };
}

/** Whether a lineage ends at a root, with no gap or cycle, and agrees on who supervises it. */
export function isValidLineage(lineage: readonly Lease[]): boolean {
  const root = lineage.at(-1);
  if (root === undefined || root.parentId !== undefined || (root.supervisionRoot ?? root.id) !== root.id) return false;
  return lineage.every((lease) => lease.supervisionRoot === root.supervisionRoot);
}

/** Returns why a lease has ended, if it has. A pause does not end a lease. */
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

/**
 * Returns the shortest idle time that would end a lease in a lineage. Supervised leases are skipped, since calls do not
 * renew them.
 */
export function shortestIdleSecs(lineage: readonly Lease[], moment: Moment): number | undefined {
  const times = lineage.flatMap(({ idleSecs, supervisionRoot }) =>
    idleSecs === "none" || supervisionRoot !== undefined ? [] : idleSecs === "process" ? moment.idleSecs : idleSecs
  );
  return times.length === 0 ? undefined : Math.min(...times);
}

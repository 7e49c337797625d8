// Deletes rows that can no longer grant or refuse anything. A killed lease, a credential and a grant are never deleted,
// since each still refuses a second use of its id or nonce.
import { isKeyed } from "../admit/admit.ts";
import type { Gate } from "../admit/gate.ts";
import { dropLapsedReviews } from "../controls/reviews.ts";
import type { GateEvent } from "../model/events.ts";
import type { Kind, Lease, Row } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";
import { leaseOf } from "../store/lineage.ts";

const ROWS_PER_COMMIT = 256;

/**
 * The fields that a conversation's lease has when it is registered. Any other field may restrict it, so a lease with
 * one is kept.
 */
const INHERITED: ReadonlySet<string> = new Set<keyof Lease>(
  [
    "id",
    "parentId",
    "swarmTaskId",
    "project",
    "state",
    "updatedAt",
    "expiresAt",
    "idleSecs",
    "lapsed",
    "spent",
    "subtreeSpent",
  ],
);

/** What counts as old. */
export interface Cutoff {
  /** In Unix seconds. */
  readonly ts: number;
  /** The last record from before then. */
  readonly seq: number;
  /** The agents that a hook serves, as found by {@link hookAgentOf}. */
  readonly hooked: ReadonlySet<string>;
}

/** The agent of an event, if the event shows that a hook serves it. A hook registers a lease again when it needs it. */
export function hookAgentOf({ kind, payload }: GateEvent): string | undefined {
  const isHooks = kind === "lease"
    ? payload.actor === "hook"
    : kind === "decision" && payload.outcome === "allow" && isKeyed(payload.call_id ?? "");
  return isHooks ? payload.agent_id : undefined;
}

/** Deletes reviews that lapsed before a cutoff, and conversations silent since then. */
export async function pruneRows(gate: Gate, cutoff: Cutoff): Promise<{ leases: number; others: number }> {
  const { reports } = gate;
  const reviewers = new Set<string>();
  for await (const { agentId, expiresAt } of reports.rows("review")) if (expiresAt < cutoff.ts) reviewers.add(agentId);
  for (const agentId of reviewers) await gate.control((ledger) => dropLapsedReviews(ledger, agentId));

  const holders = new Set<string>();
  for (const kind of ["credential", "grant"] as const) {
    for await (const row of reports.rows(kind)) {
      if (Math.min(row.expiresAt, row.revokedAt ?? Infinity) < cutoff.ts) continue;
      holders.add("agentId" in row ? row.agentId : row.id.split(" ")[0] ?? "");
    }
  }

  const dead = new Set<string>();
  for await (const lease of reports.rows("lease")) {
    if (!holders.has(lease.id) && isDeadConversation(lease, cutoff)) dead.add(lease.id);
  }
  if (dead.size === 0) return { leases: 0, others: 0 };
  for await (const { agentId = "" } of reports.evidence({ agentIds: [...dead], afterSeq: cutoff.seq })) {
    dead.delete(agentId);
  }
  // A child's id sorts after its parent's, so children go first.
  const gone = new Set(
    await deleteRows(gate, "lease", [...dead].reverse(), (ledger, id) => isRemovable(ledger, id, cutoff)),
  );
  const calls: string[] = [];
  for await (const { id, agentId } of reports.rows("call")) if (gone.has(agentId)) calls.push(id);
  return { leases: gone.size, others: (await deleteRows(gate, "call", calls)).length };
}

function isDeadConversation(lease: Lease, { ts, hooked }: Cutoff): boolean {
  const isUnset = (value: unknown): boolean => value === undefined || (Array.isArray(value) && value.length === 0);
  return lease.parentId !== undefined && lease.id.startsWith(`${lease.parentId}/`) && lease.state === "active" &&
    lease.updatedAt < ts && (lease.expiresAt < ts || hooked.has(lease.id)) &&
    Object.entries(lease).every(([field, value]) => INHERITED.has(field) || isUnset(value));
}

function isRemovable(ledger: Ledger, id: string, cutoff: Cutoff): boolean {
  // Under a killed ancestor, it reads as killed.
  const lease = leaseOf(ledger, id);
  return lease !== undefined && isDeadConversation(lease, cutoff) &&
    (["lease", "review", "pinnedServer"] as const).every((kind) => ledger.owned(kind, id).length === 0);
}

/** Deletes the rows that pass `mayDelete`, in batches, and returns their ids. */
async function deleteRows(
  gate: Gate,
  kind: Kind,
  ids: readonly Row["id"][],
  mayDelete: (ledger: Ledger, id: string) => boolean = () => true,
): Promise<string[]> {
  const deleted: string[] = [];
  for (let at = 0; at < ids.length; at += ROWS_PER_COMMIT) {
    const some = await gate.control((ledger) => {
      const gone = ids.slice(at, at + ROWS_PER_COMMIT).filter((id) => {
        if (!mayDelete(ledger, id)) return false;
        ledger.delete(kind, id);
        return true;
      });
      if (gone.length > 0) ledger.record("prune", { removed_n: gone.length });
      return gone;
    });
    deleted.push(...some);
  }
  return deleted;
}

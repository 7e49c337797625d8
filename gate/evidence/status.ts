import type { Gate } from "../admit/gate.ts";
import { endOf } from "../model/lease.ts";
import type { Lease } from "../model/rows.ts";
import { requireToken } from "../model/token.ts";
import { inheritKill, leaseOf } from "../store/lineage.ts";

const MAX_REMEMBERED_PARENTS = 10_000;

/** One lease as `status` shows it. */
export interface LeaseStatus {
  agent_id: string;
  clips: string[];
  expires_at: number;
  hard_deadline_at: number | null;
  parent_id: string | null;
  /** For a coding agent's conversation, the root of its project. */
  project?: string;
  /** The workflow run that it is itself bound to, if any. */
  run?: string;
  /** Its own state, whatever its ancestors'. During a halt, an active lease reads as paused. */
  state: "active" | "paused" | "killed" | "expired" | "deadline_exceeded";
  supervision_root: string | null;
  swarm_task_id: string | null;
}

/** The status of every lease in order of id, or of the one that is named if it exists. */
export async function* leaseStatuses(gate: Gate, agentId?: string): AsyncGenerator<LeaseStatus> {
  if (agentId !== undefined) requireToken("agent id", agentId);
  const { named, ...time } = await gate.read((ledger) => ({
    now: ledger.now,
    halted: ledger.gate.halted,
    named: agentId === undefined ? undefined : leaseOf(ledger, agentId),
  }));
  const parents = new Map<string, Lease | undefined>();
  for await (const stored of agentId === undefined ? gate.reports.rows("lease") : [named ?? []].flat()) {
    const { parentId } = stored;
    if (parentId !== undefined && !parents.has(parentId)) {
      if (parents.size >= MAX_REMEMBERED_PARENTS) parents.clear();
      parents.set(parentId, await gate.read((ledger) => leaseOf(ledger, parentId)));
    }
    const lease = parentId === undefined ? stored : inheritKill(parents.get(parentId), stored);
    const binding = lease.bindingId && await gate.read((ledger) => ledger.get("binding", lease.bindingId ?? ""));
    yield binding ? { ...statusOf(lease, time), run: binding.run } : statusOf(lease, time);
  }
}

/** The status of one lease at a time. */
export function statusOf(lease: Lease, { now, halted }: { now: number; halted: boolean }): LeaseStatus {
  const end = endOf(lease, now);
  return {
    agent_id: lease.id,
    clips: lease.clips.map(({ tool }) => tool),
    expires_at: lease.expiresAt,
    hard_deadline_at: lease.deadlineAt ?? null,
    parent_id: lease.parentId ?? null,
    ...lease.project !== undefined && { project: lease.project },
    state: end === "lease_expired" ? "expired" : end ?? (halted ? "paused" : lease.state),
    supervision_root: lease.supervisionRoot ?? null,
    swarm_task_id: lease.swarmTaskId ?? null,
  };
}

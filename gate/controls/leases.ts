// Creating and renewing leases.
import { Failure } from "../../host/failure.ts";
import type { ChildRequest } from "../model/call.ts";
import type { PayloadOf } from "../model/events.ts";
import { blankLease, endOf, MAX_LINEAGE, nextExpiry } from "../model/lease.ts";
import { type Lease, NEVER } from "../model/rows.ts";
import { requireToken } from "../model/token.ts";
import type { Ledger } from "../store/ledger.ts";
import { leaseOf, lineageOf, requireLease, subtreeOf } from "../store/lineage.ts";

/** The most descendants of a supervised root. Each renewal rewrites them all under the write lock. */
export const MAX_SUPERVISED = 10_000;

/** The settings of a new root lease. */
export interface RootOptions {
  /** Whether only its supervisor renews it, and not its own activity. */
  supervised?: boolean;
  deadlineAt?: number;
  /** Defaults to this process's idle time. */
  idleSecs?: number | "none";
  /** Tools that it may use outside MCP until it is given a list. */
  defaultTools?: string[];
}

/** Creates a root lease, unless the id exists in any state. Returns the lease either way. */
export function ensure(ledger: Ledger, agentId: string, options: RootOptions = {}): Lease {
  requireToken("agent id", agentId);
  return leaseOf(ledger, agentId) ?? issue(ledger, agentId, options);
}

/**
 * Creates a root lease under a new id.
 * @throws {Failure} `bad_request` when the id has been used or the deadline is not in the future.
 */
export function issue(ledger: Ledger, agentId: string, options: RootOptions = {}): Lease {
  const { supervised, deadlineAt, idleSecs = ledger.idleSecs, defaultTools } = options;
  requireToken("agent id", agentId);
  if (deadlineAt !== undefined && !(Number.isSafeInteger(deadlineAt) && deadlineAt > ledger.now)) {
    throw new Failure("bad_request", `the deadline ${deadlineAt} must be in Unix seconds and after now, ${ledger.now}`);
  }
  if (ledger.get("lease", agentId) !== undefined) {
    throw new Failure("bad_request", `agent '${agentId}' already exists; choose a new id`);
  }
  const expiresAt = nextExpiry({ idleSecs, deadlineAt }, ledger);
  const supervisionRoot = supervised ? agentId : undefined;
  const lease = { ...blankLease(agentId, ledger.now), idleSecs, deadlineAt, expiresAt, supervisionRoot, defaultTools };
  ledger.put("lease", lease);
  ledger.record("lease", {
    ...describe(lease),
    default_tools: defaultTools,
    ...(deadlineAt !== undefined || supervised ? { expires_at: expiresAt, hard_deadline_at: deadlineAt ?? null } : {}),
  });
  return lease;
}

/**
 * Creates a child lease unless it exists, and returns whether it is live. The child of a parent that is unknown or has
 * ended is stored killed.
 * @throws {Failure} `bad_request` when the id belongs to a root or to another parent's child.
 */
export function registerChild(ledger: Ledger, { parentId, childId, swarmTaskId, project }: ChildRequest): boolean {
  requireToken("agent id", parentId);
  requireToken("agent id", childId);
  if (swarmTaskId !== undefined) requireToken("swarm task id", swarmTaskId);
  const existing = leaseOf(ledger, childId);
  if (existing?.parentId === parentId) return existing.state === "active" && endOf(existing, ledger.now) === undefined;
  if (existing !== undefined || childId === parentId) {
    throw new Failure("bad_request", `agent '${childId}' cannot become a child of '${parentId}'; choose a new id`);
  }
  const lineage = lineageOf(ledger, parentId);
  const [parent] = lineage;
  if (lineage.length === MAX_LINEAGE && parent?.state !== "killed") {
    throw new Failure("bad_request", `a lineage may be at most ${MAX_LINEAGE} leases deep`);
  }
  const { idleSecs = ledger.idleSecs, deadlineAt, supervisionRoot } = parent ?? {};
  if (supervisionRoot !== undefined) countSupervised(ledger, supervisionRoot);
  const live = parent !== undefined && endOf(parent, ledger.now) === undefined;
  const latest = !live ? 0 : supervisionRoot === undefined ? NEVER : parent.expiresAt;
  const child: Lease = {
    ...blankLease(childId, ledger.now),
    ...{ parentId, swarmTaskId, project, idleSecs, deadlineAt, supervisionRoot },
    state: live ? "active" : "killed",
    expiresAt: Math.min(nextExpiry({ idleSecs, deadlineAt }, ledger), latest),
  };
  ledger.put("lease", child);
  const inherited = { parent_id: parentId, swarm_task_id: swarmTaskId ?? "-", hard_deadline_at: deadlineAt ?? null };
  ledger.record("lease", { ...describe(child), ...inherited });
  return live;
}

function countSupervised(ledger: Ledger, rootId: string): void {
  const root = ledger.get("lease", rootId);
  const { descendantCount = 0 } = root ?? {};
  if (descendantCount >= MAX_SUPERVISED) {
    throw new Failure("bad_request", `supervised agent '${rootId}' may have at most ${MAX_SUPERVISED} descendants`);
  }
  if (root !== undefined) ledger.put("lease", { ...root, descendantCount: descendantCount + 1 });
}

/**
 * Extends a supervised root and each of its descendants that has not ended. It revives nothing.
 * @throws {Failure} `killed`, or `bad_request` when the root has expired or is not supervised.
 */
export function renew(ledger: Ledger, rootId: string): void {
  const root = requireSupervisedRoot(requireLease(ledger, rootId, "live"));
  const expiresAt = Math.max(root.expiresAt, nextExpiry(root, ledger));
  const renewed = subtreeOf(ledger, root).filter((lease) => endOf(lease, ledger.now) === undefined);
  for (const lease of renewed) ledger.put("lease", { ...lease, expiresAt, updatedAt: ledger.now });
  ledger.record("supervisor_renew", { agent_id: rootId, expires_at: expiresAt, renewed: renewed.map(({ id }) => id) });
}

/**
 * Returns the lease, after checking that it is the root of a supervised lineage.
 * @throws {Failure} `bad_request` for any other.
 */
export function requireSupervisedRoot(lease: Lease): Lease {
  if (lease.supervisionRoot === lease.id) return lease;
  throw new Failure("bad_request", `agent '${lease.id}' is not a supervised root; create one with \`supervise\``);
}

function describe({ id, state, supervisionRoot, idleSecs }: Lease): PayloadOf<"lease"> {
  return { agent_id: id, state, supervision_root: supervisionRoot ?? null, idle_secs: idleSecs };
}

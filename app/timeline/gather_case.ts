import type { Gate } from "../../gate/admit/gate.ts";
import { bindingOf } from "../../gate/controls/bindings.ts";
import { AgentFilter } from "../../gate/evidence/agent_filter.ts";
import { type LeaseStatus, statusOf } from "../../gate/evidence/status.ts";
import { type TrackedCall, unknownCalls } from "../../gate/evidence/tracked_calls.ts";
import { eventsOf } from "../../gate/model/events.ts";
import { lineageOf, requireLease, subtreeOf } from "../../gate/store/lineage.ts";
import { messageOf } from "../../host/failure.ts";
import { isRunRecord, type RunRecord } from "../../shuttle/model/record.ts";
import type { Run } from "../../shuttle/model/run.ts";
import { audit, type AuditOptions } from "../audit/audit.ts";
import { describeAudit } from "../audit/describe_audit.ts";

/** Everything that the incident page shows about an agent, except its timeline, which is too long to keep in memory. */
export interface Case {
  agentId: string;
  nowSecs: number;
  /** The last evidence record that the page covers. */
  lastSeq: number;
  /** Its ancestors from the root down, which can stop it too. */
  ancestors: LeaseStatus[];
  /** It and its descendants. */
  subtree: LeaseStatus[];
  counts: { allowed: number; denied: number; inferred: number };
  unknown: TrackedCall[];
  /** The runs that any of them was bound to, or that the subtree signed in. */
  runs: { run: Run; records: RunRecord[] }[];
  /** Runs that they were bound to, and that are not in this machine's log. */
  absentRuns: string[];
  audit: { result: "verified" | "partial" | "consistent" | "failed"; lines: string[] };
}

/**
 * Gathers the case of an agent and its descendants, auditing both histories on the way.
 * @throws {Failure} `not_found`.
 */
export async function gatherCase(gate: Gate, agentId: string, options: AuditOptions): Promise<Case> {
  const family = await gate.read((ledger) => {
    const { now, gate: { halted }, head } = ledger;
    const statuses = (leases: ReturnType<typeof lineageOf>): LeaseStatus[] =>
      leases.map((lease) => ({ ...statusOf(lease, { now, halted }), run: bindingOf(ledger, lease)?.run }));
    const subtree = statuses(subtreeOf(ledger, requireLease(ledger, agentId)));
    const ancestors = statuses(lineageOf(ledger, agentId).slice(1).reverse());
    return { agentId, nowSecs: now, lastSeq: head.seq, subtree, ancestors };
  });
  const own = new Set(family.subtree.map(({ agent_id }) => agent_id));
  const agents = new AgentFilter(gate, agentId);
  const counts = { allowed: 0, denied: 0, inferred: 0 };
  const bound = new Map<string, string>();
  const agentIds = [...own, ...family.ancestors.map(({ agent_id }) => agent_id)];
  for await (const { seq, kind, premises, payload } of eventsOf(gate.reports.evidence({ agentIds }))) {
    if (seq > family.lastSeq) break;
    if (kind === "bind") bound.set(payload.start, payload.run);
    if (!own.has(payload.agent_id ?? "") && !await agents.has(payload.agent_id)) continue;
    if (premises.length > 0) counts.inferred++;
    else if (kind === "decision") counts[payload.outcome === "allow" ? "allowed" : "denied"]++;
  }

  const runs: Case["runs"] = [];
  const visitRun: AuditOptions["visitRun"] = (run, entries) => {
    const records = Array.from(entries, ({ record }) => record).filter(isRunRecord);
    if (bound.delete(run.startHash ?? "") || records.some(({ agent }) => own.has(agent))) runs.push({ run, records });
  };
  // A failed audit must not stop the page, which is needed most when something is broken.
  const audited = await audit({ ...options, visitRun }).then(
    (found) => ({ result: found.result, lines: describeAudit(found) }),
    (error) => ({ result: "failed" as const, lines: [`FAILED: ${messageOf(error)}`] }),
  );
  const unknown = (await unknownCalls(gate.reports)).filter(({ agent_id }) => own.has(agent_id));
  return { ...family, counts, unknown, runs, absentRuns: [...bound.values()], audit: audited };
}

// After a restore, the restrictions in the later evidence are applied again, but its permissions are not.
//
// | A later record                           | On the restored store                                     |
// |------------------------------------------|-----------------------------------------------------------|
// | kill, pause, clip, halt, a revocation    | Is applied again                                          |
// | An allow, a consumed grant, spend        | Uses up the approval or grant, and is charged again       |
// | An allow under a limit                   | Is counted against its period or its visit again          |
// | A new lease, grant or credential         | Comes back unusable, so that its id or nonce stays taken  |
// | bind                                     | Is applied again; and pauses an agent that it moves       |
// | A run's head or cancel, an admitted move | Is remembered again, so that the run still verifies       |
// | A pinned or withheld tool                | Is pinned or withheld again, by its digest                |
// | An accepted tool definition              | Is withheld, and the one that it replaced is dropped      |
// | resume, unhalt, unbind, approve, renewal | Is dropped                                                |
// | A signature                              | Stays used                                                |
// | A list of approvers                      | Requires signatures, and removes the keys that it lacks   |
// | A change of policy                       | Pauses that agent, for the operator to set it up again    |
import { keepApprovers } from "../controls/approvers.ts";
import { bindingOf, countVisits, knownRun, putBinding } from "../controls/bindings.ts";
import { displaceCall } from "../controls/calls.ts";
import { requireExact } from "../controls/grants.ts";
import { restorePin } from "../controls/pins.ts";
import { detachSegments, toSegment } from "../controls/segments.ts";
import { charge } from "../controls/spend.ts";
import { kill, pause, putClip, setHalted } from "../controls/stop.ts";
import { countCall } from "../decide/rate.ts";
import type { GateEvent, PayloadOf } from "../model/events.ts";
import { blankLease } from "../model/lease.ts";
import { toMoney } from "../model/money.ts";
import { grantId, type Lease } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";
import { leaseOf } from "../store/lineage.ts";

/** Applies whatever one later event restricted. Agents whose settings it changed are added to `toPause`. */
export function replayRestriction(ledger: Ledger, event: GateEvent, toPause: Set<string>): void {
  const { kind, payload } = event;
  const lease = payload.agent_id === undefined ? undefined : leaseOf(ledger, payload.agent_id);
  const ifLive = (replay: (lease: Lease) => unknown): void => {
    if (lease !== undefined && lease.state !== "killed") replay(lease);
  };
  if ("signed" in payload && payload.signed) {
    ledger.put("approver", { id: payload.signed.approver, lastSeq: payload.signed.seq });
  }
  switch (kind) {
    case "halt":
      return setHalted(ledger, true);
    case "kill":
      return ifLive(({ id }) => kill(ledger, id));
    case "pause":
      return ifLive(({ id }) => pause(ledger, id));
    case "clip":
      return ifLive(({ id }) => putClip(ledger, id, { tool: payload.tool, cid: event.cid }));
    case "lease":
      if (lease === undefined) putBareLease(ledger, payload);
      return void toPause.add(payload.agent_id);
    case "policy":
      return ifLive(({ id }) => toPause.add(id));
    case "policy_apply":
      return keepApprovers(ledger, payload.approvers);
    case "decision":
      // Counts can belong to a run or an ancestor, so they apply even if the agent was killed.
      countVisits(ledger, payload.runs);
      countAgainstLimits(ledger, payload.limits);
      return ifLive((lease) => replayDecision(ledger, lease, payload));
    case "call_outcome":
      return ledger.delete("call", payload.call_id);
    case "spend":
      return ifLive(({ id }) => charge(ledger, id, toMoney(Number(payload.usd))));
    case "credential_issue":
    case "credential_revoke":
    case "supervisor_credential_issue":
    case "supervisor_credential_revoke":
      return voidCredential(ledger, payload.agent_id, payload.credential_id);
    case "action_requirement":
      return ifLive(({ id }) => payload.required && requireExact(ledger, id, payload));
    case "action_approve":
      voidGrant(ledger, payload);
      return ifLive(({ id }) => requireExact(ledger, id, { tool: payload.tool, required: true }));
    case "action_consume":
    case "action_revoke":
      return voidGrant(ledger, payload);
    case "pin_set":
    case "pin_withhold":
    case "pin_accept":
      return ifLive(() => restorePin(ledger, event));
    case "bind":
      return ifLive((lease) => {
        if ((bindingOf(ledger, lease)?.start ?? payload.start) !== payload.start) toPause.add(lease.id);
        const { run, start, log, host, log_dir: logDir, records, signers } = payload;
        putBinding(ledger, lease, { agentId: lease.id, run, start, log, host, logDir, records, signers });
      });
    case "run_head":
      return ledger.put("run", { ...knownRun(ledger, payload.start), records: payload.records, head: payload.head });
    case "run_cancel":
      return ledger.put("run", { ...knownRun(ledger, payload.start), cancelled: true });
    case "move_admit": {
      const known = knownRun(ledger, payload.start);
      const { move_digest: move, approved_by: names } = payload;
      const approvedBy = names ? { ...known.approvedBy, [move]: names } : known.approvedBy;
      return ledger.put("run", { ...known, admitted: { ...known.admitted, [move]: event.cid }, approvedBy });
    }
    case "archive":
      return ledger.put("segment", toSegment(payload));
    case "archive_detach":
      return detachSegments(ledger, payload.first_seqs, payload.through_seq);
    // These grant something, so they are not replayed.
    case "resume":
    case "unhalt":
    case "unbind":
    case "approve":
    case "supervisor_renew":
      return;
    // A backup has no reviews, so each call is reviewed again.
    case "review_open":
    case "review_approve":
    case "review_deny":
    case "review_lapse":
      return;
    // These do not change what is allowed.
    case "tool_attempt":
    case "purpose_exceeded":
    case "move_deny":
    case "journal_forget":
    case "migration":
    case "restore":
    case "state":
    case "prune":
    case "acknowledge":
      return;
    default:
      return kind satisfies never;
  }
}

/** Ends a restore: records it, halts if asked to, and pauses and returns the agents whose settings changed. */
export function finishRestore(
  ledger: Ledger,
  gap: { backupSeq: number; replayed: number; halted: boolean; paused: Set<string> },
): string[] {
  const paused = [...gap.paused].filter((agentId) => leaseOf(ledger, agentId)?.state !== "killed");
  ledger.record("restore", { replayed: gap.replayed, backup_seq: gap.backupSeq });
  for (const agentId of paused) pause(ledger, agentId);
  if (gap.halted) setHalted(ledger, true);
  return paused;
}

function putBareLease(ledger: Ledger, payload: PayloadOf<"lease">): void {
  ledger.put("lease", {
    ...blankLease(payload.agent_id, ledger.now),
    parentId: payload.parent_id ?? undefined,
    supervisionRoot: payload.supervision_root ?? undefined,
    deadlineAt: payload.hard_deadline_at ?? undefined,
    state: payload.state === "killed" ? "killed" : "active",
  });
}

function replayDecision(ledger: Ledger, lease: Lease, payload: PayloadOf<"decision">): void {
  const { outcome, tool, cost_usd, call_id, displaced_to } = payload;
  if (outcome !== "allow") return;
  ledger.put("lease", { ...lease, approvals: lease.approvals.filter((approved) => approved !== tool) });
  if (cost_usd !== undefined) charge(ledger, lease.id, toMoney(Number(cost_usd)));
  if (call_id === undefined) return;
  if (displaced_to !== undefined) displaceCall(ledger, call_id, displaced_to);
  ledger.put("call", { id: call_id, agentId: lease.id, tool, admittedAt: ledger.now });
}

function countAgainstLimits(ledger: Ledger, limits: PayloadOf<"decision">["limits"] = []): void {
  for (const { id, per_secs: perSecs } of limits) {
    const counted = countCall(ledger.get("rate", id) ?? { id, calls: [] }, { calls: Infinity, perSecs }, ledger.nowMs);
    if (counted !== undefined) ledger.put("rate", counted);
  }
}

function voidGrant(
  ledger: Ledger,
  { agent_id, nonce, tool = "" }: { agent_id: string; nonce: string; tool?: string },
): void {
  ledger.put("grant", { id: grantId(agent_id, nonce), tool, fingerprint: "", expiresAt: 0, revokedAt: ledger.now });
}

function voidCredential(ledger: Ledger, agentId: string, id: string): void {
  const unusable = { id, agentId, scope: "admission", secretHash: `lost:${id}`, expiresAt: 0 } as const;
  ledger.put("credential", { ...ledger.get("credential", id) ?? unusable, revokedAt: ledger.now });
  ledger.put("gate", { ...ledger.gate, credentialIssued: true });
}

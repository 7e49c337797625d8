// After a restore, what the later evidence took away is taken away again. What it gave is not given again.
//
// | A later record                           | On the restored store                                     |
// |------------------------------------------|-----------------------------------------------------------|
// | kill, pause, clip, halt, a revocation    | Is applied again                                          |
// | An allow, a consumed grant, spend        | Uses up the approval or grant, and is charged again       |
// | A new lease, grant or credential         | Comes back unusable, so that its id or nonce stays taken  |
// | bind                                     | Is applied again; and pauses an agent that it moves       |
// | A run's head or cancel, an admitted move | Is remembered again, so that the run is still believed    |
// | resume, unhalt, unbind, approve, renewal | Is dropped                                                |
// | Any other change to an agent             | Pauses that agent, for the operator to set it up again    |
import { bindingOf, knownRun, putBinding } from "../controls/bindings.ts";
import { displaceCall } from "../controls/calls.ts";
import { requireExact } from "../controls/grants.ts";
import { dropReview } from "../controls/reviews.ts";
import { charge } from "../controls/spend.ts";
import { clip, kill, pause, setHalted } from "../controls/stop.ts";
import { blankLease } from "../model/lease.ts";
import { toMoney } from "../model/money.ts";
import type { EvidenceRecord, Payload } from "../model/record.ts";
import { grantId, type Lease, parseRow } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";

const DROPPED =
  /^(tool_attempt|purpose_exceeded|resume|approve|supervisor_renew|pin_accept|unbind|move_deny|review_.*)$/;

/** Applies whatever one later record restricted. Agents whose settings it changed are added to `unsettled`. */
export function replayRestriction(ledger: Ledger, record: EvidenceRecord, unsettled: Set<string>): void {
  const { kind, payload } = record;
  const { agent_id: agentId } = payload;
  if (kind === "halt") return setHalted(ledger, true);
  if (kind === "run_head" || kind === "run_cancel" || kind === "move_admit") return rememberRun(ledger, record);
  if (agentId === undefined || DROPPED.test(kind)) return;
  const lease = ledger.get("lease", agentId);
  if (kind === "lease" && lease === undefined) return reviveBare(ledger, agentId, { payload, unsettled });
  if (lease === undefined || lease.state === "killed") return;
  const tool = String(payload.tool);
  if (kind === "kill") kill(ledger, agentId);
  else if (kind === "pause") pause(ledger, agentId);
  else if (kind === "clip") clip(ledger, agentId, tool);
  else if (kind === "bind") replayBinding(ledger, lease, { payload, unsettled });
  else if (kind === "spend") charge(ledger, agentId, toMoney(Number(payload.usd)));
  else if (kind === "decision") replayDecision(ledger, lease, payload);
  else if (kind === "call_outcome") ledger.delete("call", String(payload.call_id));
  else if (kind.includes("credential_")) voidCredential(ledger, agentId, String(payload.credential_id));
  else if (/^action_(approve|consume|revoke)$/.test(kind)) {
    const id = grantId(agentId, String(payload.nonce));
    ledger.put("grant", { id, tool, fingerprint: "", expiresAt: 0, revokedAt: ledger.now });
    if (kind === "action_approve") requireExact(ledger, agentId, { tool, required: true });
  } else unsettled.add(agentId);
}

/** Ends a restore: pauses the unsettled agents, halts if asked to, and records it. Gives the agents that it paused. */
export function closeGap(ledger: Ledger, gap: { replayed: number; halted: boolean; paused: Set<string> }): string[] {
  const paused = [...gap.paused].filter((agentId) => ledger.get("lease", agentId)?.state !== "killed");
  ledger.record("restore", { replayed: gap.replayed });
  for (const agentId of paused) pause(ledger, agentId);
  if (gap.halted) setHalted(ledger, true);
  return paused;
}

function reviveBare(ledger: Ledger, agentId: string, later: { payload: Payload; unsettled: Set<string> }): void {
  const { parent_id, supervision_root, hard_deadline_at, state } = later.payload;
  ledger.put("lease", {
    ...blankLease(agentId, ledger.now),
    parentId: typeof parent_id === "string" ? parent_id : undefined,
    supervisionRoot: typeof supervision_root === "string" ? supervision_root : undefined,
    deadlineAt: typeof hard_deadline_at === "number" ? hard_deadline_at : undefined,
    state: state === "killed" ? "killed" : "active",
  });
  later.unsettled.add(agentId);
}

function rememberRun(ledger: Ledger, { kind, cid, payload }: EvidenceRecord): void {
  const known = knownRun(ledger, String(payload.start));
  if (kind === "run_cancel") return ledger.put("run", { ...known, cancelled: true });
  if (kind === "run_head") {
    return ledger.put("run", { ...known, records: Number(payload.records), head: String(payload.head) });
  }
  ledger.put("run", { ...known, admitted: { ...known.admitted, [String(payload.move_digest)]: cid } });
}

function replayBinding(ledger: Ledger, lease: Lease, later: { payload: Payload; unsettled: Set<string> }): void {
  const row = JSON.stringify({ ...later.payload, id: "", agentId: lease.id, logDir: later.payload.log_dir });
  const { id: _, ...terms } = parseRow("binding", "", row);
  if ((bindingOf(ledger, lease)?.start ?? terms.start) !== terms.start) later.unsettled.add(lease.id);
  putBinding(ledger, lease, terms);
}

function replayDecision(ledger: Ledger, lease: Lease, payload: Payload): void {
  const { outcome, tool, cost_usd, call_id, displaced_to, ts } = payload;
  if (outcome !== "allow") return;
  ledger.put("lease", { ...lease, approvals: lease.approvals.filter((approved) => approved !== tool) });
  for (const review of ledger.owned("review", lease.id)) dropReview(ledger, review);
  if (cost_usd !== undefined) charge(ledger, lease.id, toMoney(Number(cost_usd)));
  if (typeof call_id === "string") {
    if (typeof displaced_to === "string") displaceCall(ledger, call_id, displaced_to);
    ledger.put("call", { id: call_id, agentId: lease.id, tool: String(tool), admittedAt: Number(ts) });
  }
}

function voidCredential(ledger: Ledger, agentId: string, id: string): void {
  const unusable = { id, agentId, scope: "admission", secretHash: `lost:${id}`, expiresAt: 0 } as const;
  ledger.put("credential", { ...ledger.get("credential", id) ?? unusable, revokedAt: ledger.now });
  ledger.put("gate", { ...ledger.gate, credentialIssued: true });
}

// Approvals given ahead of a call: one-shots for a tool, and grants for an exact action.
import { Failure } from "../../host/failure.ts";
import { type Envelope, fingerprintOf } from "../model/exact_action.ts";
import { countedNames } from "../model/quorum.ts";
import { grantId, type Lease } from "../model/rows.ts";
import type { Subject } from "../model/statement.ts";
import { requireToken } from "../model/token.ts";
import { requireToolName } from "../model/tool_name.ts";
import type { Verified } from "../model/verified.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf, requireLease } from "../store/lineage.ts";
import { acceptAnswer, approversOf } from "./approvers.ts";

const MAX_GRANT_SECS = 86_400;

/** What an approver signs to approve one use of a tool. */
export function toolSubject(agent: string, tool: string): Subject {
  return { kind: "tool", id: "", agent, tool, digest: "" };
}

/** What an approver signs to approve an exact action. */
export function actionSubject(
  { agent_id, tool, nonce }: Pick<Envelope, "agent_id" | "tool" | "nonce">,
  fingerprint: string,
): Subject {
  return { kind: "action", id: nonce, agent: agent_id, tool, digest: fingerprint };
}

/**
 * Lets an agent use an irreversible tool once, with any arguments. Approvals do not stack.
 * @throws {Failure} `not_found`, `killed`, or `bad_request` when the tool is for exact actions only.
 */
export function approveTool(ledger: Ledger, agentId: string, tool: string, verified?: Verified): void {
  requireToolName(tool);
  const lease = requireLease(ledger, agentId, "unkilled");
  if (lineageOf(ledger, agentId).some(({ exactTools }) => exactTools.includes(tool))) {
    throw new Failure("bad_request", `'${tool}' is for exact actions only; use \`action approve\``);
  }
  const { signer, signed } = acceptAnswer(ledger, { ...toolSubject(agentId, tool), approved: true }, verified);
  const others = lease.approvalSigners?.filter((earlier) => earlier.tool !== tool);
  const approvalSigners = signer === undefined ? others : [...others ?? [], { ...signer, tool }];
  const approvals = [...new Set(lease.approvals).add(tool)];
  ledger.put("lease", { ...lease, approvals, approvalSigners, updatedAt: ledger.now });
  ledger.record("approve", { agent_id: agentId, tool, signed });
}

/**
 * Grants one exact action, and restricts its tool to exact actions. More approvers can sign an unused grant, as a rule
 * with a quorum requires.
 * @throws {Failure} `fingerprint_mismatch` when it is not what the person saw; `not_found`, `killed` or `bad_request`.
 */
export function approveAction(ledger: Ledger, envelope: Envelope, fingerprint: string, verified?: Verified): void {
  const { agent_id, tool, nonce, expires_at } = envelope;
  if (fingerprintOf(envelope) !== fingerprint) {
    throw new Failure("fingerprint_mismatch", "the action is not the one with that fingerprint; inspect it again");
  }
  if (expires_at <= ledger.now || expires_at > ledger.now + MAX_GRANT_SECS) {
    throw new Failure("bad_request", `the action must expire after now, and within ${MAX_GRANT_SECS} s`);
  }
  const lease = requireLease(ledger, agent_id, "live");
  const id = grantId(agent_id, nonce);
  const { signer, signed } = acceptAnswer(
    ledger,
    { ...actionSubject(envelope, fingerprint), approved: true },
    verified,
  );
  const earlier = ledger.get("grant", id);
  const isOpen = earlier?.fingerprint === fingerprint &&
    (earlier.usedAt ?? earlier.revokedAt ?? earlier.lapsed) === undefined;
  const isNewSigner = signer && !countedNames(earlier?.signers, approversOf(ledger)).includes(signer.approver);
  if (earlier !== undefined && !(isOpen && isNewSigner)) {
    throw new Failure("bad_request", `agent '${agent_id}' has used the nonce '${nonce}' before; prepare a new action`);
  }
  ledger.put("grant", {
    id,
    tool,
    fingerprint,
    expiresAt: expires_at,
    signers: signer && [...earlier?.signers ?? [], signer],
  });
  ledger.put("lease", withExactTool(lease, tool, true));
  ledger.record("action_approve", { agent_id, tool, nonce, fingerprint, expires_at, signed });
}

/**
 * Withdraws a grant. Its tool stays restricted to exact actions.
 * @throws {Failure} `not_found`.
 */
export function revokeAction(ledger: Ledger, agentId: string, nonce: string): void {
  requireToken("agent id", agentId);
  requireToken("nonce", nonce);
  const grant = ledger.get("grant", grantId(agentId, nonce));
  if (grant === undefined) throw new Failure("not_found", `agent '${agentId}' has no grant with the nonce '${nonce}'`);
  ledger.put("grant", { ...grant, revokedAt: grant.revokedAt ?? ledger.now });
  ledger.record("action_revoke", { agent_id: agentId, nonce });
}

/** Sets whether an agent and its descendants may use a tool only for exact actions. */
export function requireExact(ledger: Ledger, agentId: string, setting: { tool: string; required: boolean }): void {
  const { tool, required } = setting;
  requireToken("tool", tool);
  ledger.put("lease", withExactTool(requireLease(ledger, agentId, "unkilled"), tool, required));
  ledger.record("action_requirement", { agent_id: agentId, tool, required });
}

function withExactTool(lease: Lease, tool: string, required: boolean): Lease {
  const others = lease.exactTools.filter((exact) => exact !== tool);
  return { ...lease, exactTools: required ? [...others, tool] : others };
}

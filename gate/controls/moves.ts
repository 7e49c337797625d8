// The gate's checks on workflows: who may move a run at all, and the moves that a person must approve.
import { Failure } from "../../host/failure.ts";
import { canonical, type JsonObject } from "../../seal/json.ts";
import { digest } from "../../seal/sha256.ts";
import { type SoundRun, verifyAgainstKnownHead } from "../decide/bound_run.ts";
import { refuseHalted, refusePaused } from "../decide/decide.ts";
import { approvedBy, denierOf, isCurrent, type ReviewTerms } from "../decide/permission.ts";
import type { Call } from "../model/call.ts";
import { endOf } from "../model/lease.ts";
import { needsOf } from "../model/quorum.ts";
import type { Review } from "../model/rows.ts";
import { type Denial, deny, type Verdict } from "../model/verdict.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";
import { approversOf, markSignatureNeeded } from "./approvers.ts";
import { knownRun, noteCancel, noteRun, type RunPlace } from "./bindings.ts";
import { dropReview, findReview, lapseReview, openReview } from "./reviews.ts";

/** The tool name in a move's review. No tool can be called this, so a call's approval can never be used for a move. */
const MOVE_TOOL = "heddle advance";

/** One step that a person must approve: all that they are shown, and all that their approval covers. */
export type ApprovalMove = JsonObject & { run: string; step: string; position: number };

/** An agent that wants to move a run, and the command that it used. */
export interface Mover {
  readonly agentId: string;
  readonly verb: string;
  readonly run?: string;
}

/** A step that is about to be taken in a run. `move` is set when a person must approve it. */
export interface MoveRequest {
  readonly agentId: string;
  readonly place: RunPlace;
  readonly facts: SoundRun;
  readonly move?: ApprovalMove;
  /** Who must approve it, where the workflow says. */
  readonly approvers?: { by?: string[]; quorum?: number };
  /** The public key that will sign the step. */
  readonly key?: string;
}

/** A run just after a move. */
export interface RunReport {
  /** The id of the store that it was started under. */
  readonly storeId: string | undefined;
  readonly place: RunPlace;
  readonly facts: SoundRun;
  readonly isDamaged: boolean;
  readonly isCancelled: boolean;
}

/** Returns the digest that identifies an agent's move. */
export function moveDigestOf(agentId: string, move: ApprovalMove): string {
  return digest(canonical([agentId, move]));
}

/** Represents a move as a call, so that it can be reviewed like one. */
export function moveCall(agentId: string, move: ApprovalMove): Call {
  return { agentId, tool: MOVE_TOOL, arguments: move, tracked: true };
}

/** Returns a denial, and records it, if an agent may not move runs now. An agent without a lease may move runs. */
export function refuseMover(ledger: Ledger, { agentId, verb, run }: Mover): Denial | undefined {
  // A cancel is allowed during a halt: it only takes tools away, which is what an operator wants then.
  const denial = refuseStopped(ledger, agentId) ?? (verb === "cancel" ? undefined : refuseHalted(ledger.gate));
  if (denial !== undefined) {
    ledger.record("move_deny", { agent_id: agentId, verb, run, code: denial.code, rule: denial.rule });
  }
  return denial;
}

/**
 * Returns a denial if the agent or an ancestor is killed, paused or permanently expired. Expiry through idleness does
 * not count, since an agent that moves a run once a day makes no calls in between.
 */
function refuseStopped(ledger: Ledger, agentId: string): Denial | undefined {
  for (const lease of lineageOf(ledger, agentId)) {
    const end = endOf(lease, ledger.now);
    if (end === "killed") return deny(end, "gate:lease", `agent '${lease.id}' was killed`);
    if (end === "deadline_exceeded" || (end !== undefined && lease.supervisionRoot !== undefined)) {
      return deny(end, "gate:lease", `the lease of agent '${lease.id}' has expired permanently`);
    }
    const paused = refusePaused(lease);
    if (paused !== undefined) return paused;
  }
  return undefined;
}

/**
 * Checks a run against what the gate has seen of it, and decides a step that needs approval.
 * @throws {Failure} `log_corrupt` when the run disagrees.
 */
export function admitMove(ledger: Ledger, request: MoveRequest): { verdict: Verdict; opened?: Review } | undefined {
  const { agentId, place, facts, move } = request;
  const { problem } = verifyAgainstKnownHead({ facts, known: knownRun(ledger, place.start) });
  if (problem !== undefined) throw new Failure("log_corrupt", `run '${place.run}': ${problem}; \`cancel\` ends it`);
  noteRun(ledger, place, facts);
  return move && admitApproved(ledger, { agentId, start: place.start, move, terms: termsOf(ledger, request) });
}

/**
 * Records the new head of a run that was started under this store, so that truncating its log cannot restore an earlier
 * state.
 */
export function reportMove(ledger: Ledger, { storeId, place, facts, isDamaged, isCancelled }: RunReport): void {
  if (storeId !== ledger.gate.storeId) return;
  const isVerified = !isDamaged && !verifyAgainstKnownHead({ facts, known: knownRun(ledger, place.start) }).problem;
  if (isVerified) noteRun(ledger, place, facts);
  else if (isCancelled) noteCancel(ledger, place);
}

/**
 * Admits a move once a person has approved it, and until then keeps it under review. Repeating an admitted move returns
 * the same admission, since its caller may have died before it wrote the step.
 */
function admitApproved(
  ledger: Ledger,
  { agentId, start, move, terms }: { agentId: string; start: string; move: ApprovalMove; terms: ReviewTerms },
): { verdict: Verdict; opened?: Review } {
  const known = knownRun(ledger, start);
  const moveDigest = moveDigestOf(agentId, move);
  const earlier = known.admitted[moveDigest];
  if (earlier !== undefined) {
    return { verdict: { decision: "allow", evidenceId: earlier, approvedBy: known.approvedBy?.[moveDigest] } };
  }

  const call = moveCall(agentId, move);
  const approvers = approversOf(ledger);
  const review = findReview(ledger, call);
  const denial = deny("needs_human", "gate:approval", `a person must approve step '${move.step}' of run '${move.run}'`);
  if (review === undefined || !isCurrent(review, terms, approvers)) {
    if (review !== undefined) lapseReview(ledger, review);
    const opened = openReview(ledger, call, denial, terms);
    return { verdict: markSignatureNeeded(ledger, opened.denial), opened: opened.review };
  }
  const { id: reviewId, state, answer } = review;
  if (state === "pending") return { verdict: markSignatureNeeded(ledger, { ...denial, reviewId, reviewState: state }) };
  if (state === "denied") {
    const reason = `${denierOf(review)} denied step '${move.step}' of run '${move.run}'${answer ? `: ${answer}` : ""}`;
    return { verdict: { ...denial, reason, reviewId, reviewState: state } };
  }
  dropReview(ledger, review);
  const { run, step, position } = move;
  const payload = { agent_id: agentId, run, start, step, position, move_digest: moveDigest, review_id: reviewId };
  const names = approvedBy(review, approvers);
  const signed = names && { approved_by: names, salt: review.salt };
  const { cid: evidenceId } = ledger.record("move_admit", { ...payload, ...signed });
  ledger.put("run", {
    ...known,
    admitted: { ...known.admitted, [moveDigest]: evidenceId },
    approvedBy: names ? { ...known.approvedBy, [moveDigest]: names } : known.approvedBy,
  });
  return { verdict: { decision: "allow", evidenceId, reviewId, approvedBy: names } };
}

/**
 * Returns who must approve a step, and who may not. Nobody may approve their own step, which excludes its agent, that
 * agent's ancestors, and any approver whose key signs it.
 */
function termsOf(ledger: Ledger, { agentId, key, move, approvers = {} }: MoveRequest): ReviewTerms {
  const keyHolders = approversOf(ledger)?.filter((listed) => listed.key === key).map(({ approver }) => approver) ?? [];
  const askers = [...new Set([agentId, ...lineageOf(ledger, agentId).map(({ id }) => id), ...keyHolders])];
  return {
    needs: needsOf([approvers]),
    once: "it is a workflow step",
    askers,
    move: move && { run: move.run, step: move.step },
  };
}

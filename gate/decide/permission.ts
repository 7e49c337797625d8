// The last check of a call: whether it needs a person, and whether it has their approval.
import { type Approvers, countedNames, describeNeeds, isEnough, type Need, needsOf } from "../model/quorum.ts";
import type { Lease, Review, Row } from "../model/rows.ts";
import { type Delegate, type Delegation, type Denial, deny } from "../model/verdict.ts";
import type { DecisionRequest, Facts } from "./decide.ts";
import { lists } from "./permits.ts";

/** What a new review asks of people. */
export interface ReviewTerms {
  readonly needs: Need[];
  readonly deadlineSecs?: number;
  /** Why an approval cannot cover repeats, if it cannot. */
  readonly once?: string;
  /** The head of each run that applies to the call. An approval of repeats ends when one of them changes. */
  readonly runHeads?: readonly string[];
  /** The names of whoever asks for a step. They cannot approve it. */
  readonly askers?: string[];
  /** The step that is asked for, which evidence names. */
  readonly move?: Review["move"];
}

/** The approval that a call uses. */
export interface UsedApproval {
  readonly grant?: Row<"grant">;
  readonly review?: Review;
  /** The lease's approval fields, with the used one-shot approval removed. */
  readonly oneShot?: Pick<Lease, "approvals" | "approvalSigners">;
  /** The approvers who signed it. */
  readonly approvedBy?: string[];
  /** Set instead of the fields above when a delegate will ask a person. */
  readonly delegated?: Delegation;
}

/** Either what a call uses, or why it must wait. */
export interface Permission {
  readonly uses?: UsedApproval;
  readonly denial?: Denial;
  /** Set when a new review should be opened. */
  readonly asks?: ReviewTerms;
  /** A review of this call that no longer counts. */
  readonly voids?: Review;
}

/** Finds the one approval that a call needs, if it needs any: a grant, a review, or a one-shot. */
export function findPermission(facts: Facts, request: DecisionRequest, own: Lease): Permission {
  const { tool, fingerprint } = request;
  const asking = facts.rules.flatMap((rules) => rules?.reviews ?? []);
  if (fingerprint !== undefined) return useGrant(facts, fingerprint, needsOf(asking));
  const isIrreversible = facts.lineage.some((lease) => lists(lease.irreversible, tool));
  const [first] = asking;
  if (first === undefined && !isIrreversible) return {};

  const rule = first?.rule ?? "gate:irreversible";
  const approvers = facts.approvers();
  const deadlines = asking.flatMap(({ deadlineSecs }) => deadlineSecs ?? []);
  const terms: ReviewTerms = {
    needs: needsOf(asking),
    deadlineSecs: deadlines.length > 0 ? Math.min(...deadlines) : undefined,
    once: isIrreversible ? `'${tool}' is irreversible` : whyNoRepeats(facts, request),
  };
  const found = facts.review();
  const isOutdated = found?.lastsUnder !== undefined && facts.hasChangedSince(found);
  const review = found && !isOutdated && isCurrent(found, terms, approvers) ? found : undefined;
  const voids = review === undefined ? found : undefined;
  if (review?.state === "approved") return { uses: { review, approvedBy: approvedBy(review, approvers) } };
  if (review?.state === "denied") {
    const reason = `${denierOf(review)} denied this call${review.answer ? `: ${review.answer}` : ""}`;
    return { denial: { ...deny("needs_human", rule, reason), reviewId: review.id, reviewState: "denied" } };
  }
  const oneShot = first === undefined ? useOneShot(own, tool, approvers) : undefined;
  // Remove the call's pending review too. Otherwise approving it later would let the call run twice.
  if (oneShot !== undefined) return { uses: { ...oneShot, review }, voids };
  const to = isIrreversible || terms.needs.length > 0 ? undefined : findDelegate(facts, request, approvers);
  if (to !== undefined) return { uses: { delegated: { to, rule, reason: first?.reason } }, voids: found };
  const denial = deny("needs_human", rule, first?.reason ?? `a person must approve this call of '${tool}'`);
  if (review === undefined) return { denial, asks: terms, voids };
  return { denial: { ...denial, reviewId: review.id, reviewState: "pending" } };
}

/**
 * Returns who may ask a person in place of the gate. A proxy opens a real review, so it needs no permission. A host's
 * prompt is unsigned, so every rule that asks for a review must allow it, and the policy must name no approvers. A
 * review that a workflow's state asks for is never delegated.
 */
function findDelegate(facts: Facts, { delegates = [] }: DecisionRequest, approvers: Approvers): Delegate | undefined {
  if (facts.rules.slice(facts.lineage.length).some((result) => result?.reviews.length)) return undefined;
  if (delegates.includes("proxy")) return "proxy";
  const isAllowed = facts.rules.every((result) => result?.reviews.every(({ delegate }) => delegate) ?? true);
  return delegates.includes("host") && isAllowed && approvers === undefined ? "host" : undefined;
}

/** Whether a review still counts under the present terms and approvers. A denial always does. */
export function isCurrent(review: Review, { needs, once, askers }: ReviewTerms, approvers: Approvers): boolean {
  if (review.state === "denied") return true;
  if (review.state === "pending") return JSON.stringify(review.needs ?? []) === JSON.stringify(needs);
  if (review.lastsUnder !== undefined && once !== undefined) return false;
  const signers = signersOf(review);
  return isEnough(signers, needs, approvers) && !signers.some(({ approver }) => askers?.includes(approver));
}

/** The approvers whose signatures on an approved review count. Undefined when the policy names no approvers. */
export function approvedBy(review: Review, approvers: Approvers): string[] | undefined {
  return approvers && countedNames(signersOf(review), approvers);
}

/** Who denied a review, as its agent is told. */
export function denierOf({ answers }: Review): string {
  return answers?.find(({ approved }) => !approved)?.signer?.approver ?? "a person";
}

/** The agent's one-shot approval of a tool, if it has one that counts. */
export function useOneShot(own: Lease, tool: string, approvers: Approvers): UsedApproval | undefined {
  const signers = own.approvalSigners?.filter((signer) => signer.tool === tool);
  if (!own.approvals.includes(tool) || !isEnough(signers, [], approvers)) return undefined;
  const oneShot = {
    approvals: own.approvals.filter((approved) => approved !== tool),
    approvalSigners: own.approvalSigners?.filter((signer) => signer.tool !== tool),
  };
  return { oneShot, approvedBy: approvers && countedNames(signers, approvers) };
}

function signersOf({ answers = [] }: Review) {
  return answers.flatMap(({ approved, signer }) => approved && signer ? signer : []);
}

/** Checks the grant of an exact action. A grant replaces a review, so it needs the same approvers. */
function useGrant({ grant, moment, ...facts }: Facts, fingerprint: string, needs: Need[]): Permission {
  const refuse = (why: string): Permission => ({
    denial: deny("needs_human", "gate:exact", `this exact action ${why}`),
  });
  const isUsable = grant?.fingerprint === fingerprint && moment.now < grant.expiresAt &&
    grant.usedAt === undefined && grant.revokedAt === undefined;
  if (!isUsable) return refuse("has no unused, unexpired approval");
  const approvers = facts.approvers();
  if (!isEnough(grant.signers, needs, approvers)) {
    return refuse(`must be signed by ${describeNeeds(needs) || "a current approver"}`);
  }
  return { uses: { grant, approvedBy: approvers && countedNames(grant.signers, approvers) } };
}

function whyNoRepeats({ rules }: Facts, { discards, isPriced }: DecisionRequest): string | undefined {
  if (discards) return "it discards work";
  return isPriced || rules.some((result) => result?.costs.length) ? "it has a price" : undefined;
}

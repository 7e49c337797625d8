// A review binds a person's answer to one exact call. Its arguments are kept only while it is pending.
import { Failure } from "../../host/failure.ts";
import { canonical, hasInexactNumber, type Json } from "../../seal/json.ts";
import { digest, randomHex, sha256Hex } from "../../seal/sha256.ts";
import type { ReviewTerms } from "../decide/permission.ts";
import { type Call, destinationsOf } from "../model/call.ts";
import { describeEffect } from "../model/effect.ts";
import type { PayloadOf } from "../model/events.ts";
import { POLICY_ROW, type Review } from "../model/rows.ts";
import { actionText } from "../model/statement.ts";
import type { Denial } from "../model/verdict.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";
import { hasReviewRoom } from "./review_room.ts";

/** How long a review, and the answer to it, lasts from when it was opened, unless its rule sets a deadline. */
export const REVIEW_SECS = 3600;

interface Description {
  argumentsJson: string;
  /** The incidental arguments that the call has. */
  incidental: string[];
  hash: string;
}

const described = new WeakMap<Call, Description>();

/**
 * Finds the live review of exactly this agent, tool, destination, directory and arguments, ignoring incidental ones.
 */
export function findReview(ledger: Ledger, call: Call): Review | undefined {
  if (!call.tracked) return undefined;
  return ledger.owned("review", call.agentId).find((review) =>
    review.tool === call.tool && ledger.now < review.expiresAt && review.callDigest === saltedDigest(review.salt, call)
  );
}

/**
 * Opens a review of a call, if the queue of its agent's root has room. Returns the denial that its caller should get.
 */
export function openReview(
  ledger: Ledger,
  call: Call,
  denial: Denial,
  terms: ReviewTerms,
): { denial: Denial; review?: Review } {
  const { agentId, tool, cwd } = call;
  const { argumentsJson, incidental } = describe(call);
  const { needs, askers, move, once, runHeads, deadlineSecs = REVIEW_SECS } = terms;
  const effects = call.effects?.map(describeEffect);
  const lineage = lineageOf(ledger, agentId);
  const rootId = lineage.at(-1)?.id ?? agentId;
  dropLapsedReviews(ledger, agentId);
  const queued = ledger.get("reviewQueue", rootId)?.reviewIds.flatMap((id) => ledger.get("review", id) ?? []) ?? [];
  const pending = dropLapsed(ledger, queued).filter(({ state }) => state === "pending");
  const dest = destinationsOf(call).join(",") || undefined;
  const heldChars = argumentsJson.length + (dest?.length ?? 0) + (cwd?.length ?? 0) + (effects?.join("").length ?? 0);
  if (!hasReviewRoom(ledger, lineage, { pending, heldChars })) {
    const reason = `agent '${agentId}' has no room left in the review queue of '${rootId}'; too many calls are waiting`;
    return { denial: { ...denial, reason } };
  }
  const salt = randomHex(16);
  const review: Review = {
    ...{ id: `r-${randomHex(6)}`, agentId, tool, dest, cwd, heldChars },
    ...{ rule: denial.rule, reason: denial.reason, salt, callDigest: saltedDigest(salt, call) },
    ...{ needs: needs.length > 0 ? needs : undefined, askers, move, once, dests: [...destinationsOf(call)] },
    repeats: once === undefined ? repeatsDigest(salt, call, runHeads) : undefined,
    rulesIds: lineage.flatMap(({ rulesId }) => rulesId ?? []),
    openedSeq: ledger.head.seq + 1,
    createdAt: ledger.now,
    expiresAt: ledger.now + deadlineSecs,
    state: "pending",
  };
  ledger.put("review", review);
  ledger.put("reviewArguments", { id: review.id, json: argumentsJson, incidental, effects });
  ledger.put("reviewQueue", { id: rootId, reviewIds: [...pending, review].map(({ id }) => id) });
  ledger.record("review_open", reviewEvidence(ledger, review));
  return { denial: { ...denial, reviewId: review.id, reviewState: "pending" }, review };
}

/** Returns a digest of all the policy that applies to an agent. An approval of repeats is void once it differs. */
export function policyStamp(ledger: Ledger, agentId: string): string {
  const file = ledger.get("policy", POLICY_ROW);
  const leases = lineageOf(ledger, agentId).map((lease) => {
    const { tools, dest, offlineTools, irreversible, spendCap, rulesId, bindingId, workflowIds } = lease;
    return [tools, dest, offlineTools, irreversible, spendCap, rulesId, bindingId, workflowIds];
  });
  return digest(JSON.stringify([file?.digest, file?.appliedAt, leases]));
}

/** Whether the policy, a call's effects or its runs differ from those that an approval of its repeats was given for. */
export function hasChangedSince(ledger: Ledger, review: Review, call: Call, runHeads: readonly string[]): boolean {
  return review.lastsUnder !== policyStamp(ledger, call.agentId) ||
    review.repeats !== repeatsDigest(review.salt, call, runHeads);
}

/** Ends a review before its deadline, because it no longer counts. */
export function lapseReview(ledger: Ledger, review: Review): void {
  dropReview(ledger, review);
  ledger.record("review_lapse", reviewEvidence(ledger, review));
}

/** Deletes an agent's reviews that are past their deadline. */
export function dropLapsedReviews(ledger: Ledger, agentId: string): void {
  dropLapsed(ledger, ledger.owned("review", agentId));
}

/** Deletes the reviews that are past their deadline, and returns the rest. */
function dropLapsed(ledger: Ledger, reviews: readonly Review[]): Review[] {
  return reviews.filter((review) => {
    if (ledger.now < review.expiresAt) return true;
    if (review.state === "pending") lapseReview(ledger, review);
    else dropReview(ledger, review);
    return false;
  });
}

/** Deletes a review with any arguments that it still has. */
export function dropReview(ledger: Ledger, review: Review): void {
  ledger.delete("review", review.id);
  if (review.state === "pending") ledger.delete("reviewArguments", review.id);
}

/** Returns the fields that every record about a review has. */
export function reviewEvidence(ledger: Ledger, review: Review): PayloadOf<"review_open"> {
  const { id, agentId, tool, rule, rulesIds, callDigest, expiresAt, needs } = review;
  return {
    ...{ agent_id: agentId, review_id: id, tool, rule, needs, call_digest: callDigest, expires_at: expiresAt },
    ...{ policy_digest: ledger.get("policy", POLICY_ROW)?.digest, rules_digests: rulesIds, ...review.move },
  };
}

/** The digest of a call's action. Its salt stays out of evidence, so that short arguments cannot be guessed. */
export function saltedDigest(salt: string, call: Call): string {
  return digest(salt + describe(call).hash);
}

function repeatsDigest(salt: string, { effects = [] }: Call, runHeads: readonly string[] = []): string {
  const does = effects.map(({ name, targets }) => JSON.stringify([name, targets.toSorted()])).sort();
  return digest(salt + [...does, ...runHeads].join());
}

function describe(call: Call): Description {
  let description = described.get(call);
  if (description === undefined) {
    const { agentId, tool, cwd = null, arguments: args = null, exactArguments } = call;
    const argumentsJson = exactArguments && hasInexactNumber(args) ? exactArguments() : canonicalArguments(args);
    const incidental = call.incidental?.filter((name) => Object.hasOwn(args ?? {}, name)) ?? [];
    const action = { agent_id: agentId, tool, dests: destinationsOf(call), cwd, arguments_json: argumentsJson };
    const hash = sha256Hex(actionText({ ...action, incidental }));
    described.set(call, description = { argumentsJson, incidental, hash });
  }
  return description;
}

function canonicalArguments(args: Json): string {
  try {
    return canonical(args);
  } catch {
    throw new Failure("bad_request", "the arguments contain half of a surrogate pair or a number that is not finite");
  }
}

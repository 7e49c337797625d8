// A review binds a person's answer to one very call. Its arguments are kept only while it is pending.
import { Failure } from "../../host/failure.ts";
import { canonical, hasInexactNumber, type Json } from "../../seal/json.ts";
import { digest, randomHex, sha256Hex } from "../../seal/sha256.ts";
import { type Call, destinationsOf } from "../model/call.ts";
import type { EventKind } from "../model/events.ts";
import { POLICY_ROW, type Review } from "../model/rows.ts";
import type { Denial } from "../model/verdict.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";
import { hasReviewRoom } from "./review_room.ts";

/** How long a review, and the answer to it, lasts from when it was opened. */
export const REVIEW_SECS = 3600;

const described = new WeakMap<Call, { argumentsJson: string; hash: string }>();

/** The live review of exactly this agent, tool, destination, directory and arguments. */
export function findReview(ledger: Ledger, call: Call): Review | undefined {
  if (!call.tracked) return undefined;
  return ledger.owned("review", call.agentId).find((review) =>
    review.tool === call.tool && ledger.now < review.expiresAt && review.callDigest === saltedDigest(review.salt, call)
  );
}

/** Puts a call before a person, if the queue of its agent's root has room. Gives the denial that its caller should get. */
export function openReview(ledger: Ledger, call: Call, denial: Denial): { denial: Denial; review?: Review } {
  const { agentId, tool, cwd } = call;
  const { argumentsJson } = describe(call);
  const lineage = lineageOf(ledger, agentId);
  const rootId = lineage.at(-1)?.id ?? agentId;
  dropLapsedReviews(ledger, agentId);
  const queued = ledger.get("reviewQueue", rootId)?.reviewIds.flatMap((id) => ledger.get("review", id) ?? []) ?? [];
  const pending = dropLapsed(ledger, queued).filter(({ state }) => state === "pending");
  const dest = destinationsOf(call).join(",") || undefined;
  const heldChars = argumentsJson.length + (dest?.length ?? 0) + (cwd?.length ?? 0);
  if (!hasReviewRoom(ledger, lineage, { pending, heldChars })) {
    const reason = `agent '${agentId}' has no room left in the review queue of '${rootId}'; too many calls are waiting`;
    return { denial: { ...denial, reason } };
  }
  const salt = randomHex(16);
  const review: Review = {
    ...{ id: `r-${randomHex(6)}`, agentId, tool, dest, cwd, heldChars },
    ...{ rule: denial.rule, reason: denial.reason, salt, callDigest: saltedDigest(salt, call) },
    rulesIds: lineage.flatMap(({ rulesId }) => rulesId ?? []),
    openedSeq: ledger.head.seq + 1,
    createdAt: ledger.now,
    expiresAt: ledger.now + REVIEW_SECS,
    state: "pending",
  };
  ledger.put("review", review);
  ledger.put("reviewArguments", { id: review.id, json: argumentsJson });
  ledger.put("reviewQueue", { id: rootId, reviewIds: [...pending, review].map(({ id }) => id) });
  recordReview(ledger, "review_open", review);
  return { denial: { ...denial, reviewId: review.id, reviewState: "pending" }, review };
}

/**
 * Gives a person's answer to a pending review, and erases its arguments. An unused approval can still be denied.
 * @throws {Failure} `not_found` when it is unknown, used or lapsed; `bad_request` when it has been answered.
 */
export function settleReview(ledger: Ledger, id: string, answer: { approved: boolean; reason?: string }): Review {
  const review = ledger.get("review", id);
  if (review === undefined || ledger.now >= review.expiresAt) {
    throw new Failure("not_found", `there is no review '${id}'; it may have been used, or have lapsed`);
  }
  if (review.state === "denied" || (review.state === "approved" && answer.approved)) {
    throw new Failure("bad_request", `review '${id}' has already been ${review.state}`);
  }
  const settled: Review = { ...review, state: answer.approved ? "approved" : "denied", answer: answer.reason };
  ledger.put("review", settled);
  ledger.delete("reviewArguments", id);
  recordReview(ledger, answer.approved ? "review_approve" : "review_deny", settled);
  return settled;
}

/** Deletes an agent's reviews that are past their deadline. */
export function dropLapsedReviews(ledger: Ledger, agentId: string): void {
  dropLapsed(ledger, ledger.owned("review", agentId));
}

/** Gives those that are left. */
function dropLapsed(ledger: Ledger, reviews: readonly Review[]): Review[] {
  return reviews.filter((review) => {
    if (ledger.now < review.expiresAt) return true;
    dropReview(ledger, review);
    if (review.state === "pending") recordReview(ledger, "review_lapse", review);
    return false;
  });
}

/** Deletes a review with any arguments that it still holds. */
export function dropReview(ledger: Ledger, review: Review): void {
  ledger.delete("review", review.id);
  if (review.state === "pending") ledger.delete("reviewArguments", review.id);
}

function recordReview(ledger: Ledger, kind: Extract<EventKind, `review_${string}`>, review: Review): void {
  const { id, agentId, tool, rule, rulesIds, callDigest, expiresAt, answer } = review;
  const policyDigest = ledger.get("policy", POLICY_ROW)?.digest;
  const binding = {
    call_digest: callDigest,
    policy_digest: policyDigest,
    rules_digests: rulesIds,
    expires_at: expiresAt,
  };
  ledger.record(kind, { agent_id: agentId, review_id: id, tool, rule, reason: answer, ...binding });
}

/** The salt stays out of evidence, so that short arguments cannot be guessed from their digest. */
function saltedDigest(salt: string, call: Call): string {
  return digest(salt + describe(call).hash);
}

function describe(call: Call): { argumentsJson: string; hash: string } {
  let description = described.get(call);
  if (description === undefined) {
    const { agentId, tool, cwd = null, arguments: args = null, exactArguments } = call;
    const argumentsJson = exactArguments && hasInexactNumber(args) ? exactArguments() : canonicalArguments(args);
    const hash = sha256Hex(JSON.stringify([agentId, tool, destinationsOf(call), cwd]) + argumentsJson);
    described.set(call, description = { argumentsJson, hash });
  }
  return description;
}

function canonicalArguments(args: Json): string {
  try {
    return canonical(args);
  } catch {
    throw new Failure("bad_request", "the arguments hold half of a surrogate pair or a number that is not finite");
  }
}

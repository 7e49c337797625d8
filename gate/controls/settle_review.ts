// A person's answer to a review. A review keeps each person's latest answer, and its state is derived from those.
import { Failure } from "../../host/failure.ts";
import { describeNeeds, isEnough, MAX_LASTING_SECS, stillCounts } from "../model/quorum.ts";
import type { Review } from "../model/rows.ts";
import type { Answer, Subject } from "../model/statement.ts";
import type { Verified } from "../model/verified.ts";
import type { Ledger } from "../store/ledger.ts";
import { acceptAnswer, approversOf } from "./approvers.ts";
import { lapseReview, policyStamp, reviewEvidence } from "./reviews.ts";

const MAX_REASON_CHARS = 4096;

/**
 * Records an answer to a review. One denial denies it, even after an approval; the person who denied it can approve it
 * after all. Once it is approved or denied, its arguments are erased. Returns the review, which is `pending` while
 * more people must sign, or `withdrawn` when a reversal leaves it needing people who can no longer be shown the call.
 * @throws {Failure} `not_found` when it is unknown, used or lapsed; `forbidden` when this person may not answer it;
 * `bad_request` when the answer changes nothing or cannot last.
 */
export function settleReview(
  ledger: Ledger,
  id: string,
  answer: Answer,
  verified?: Verified,
): Omit<Review, "state"> & { state: Review["state"] | "withdrawn" } {
  const review = ledger.get("review", id);
  if (review === undefined || ledger.now >= review.expiresAt) throw noSuchReview(id);
  const { approved, reason, for_secs: forSecs } = answer;
  const subject: Subject = { kind: "review", id, agent: review.agentId, tool: review.tool, digest: review.callDigest };
  requireValidAnswer(review, answer);
  const { signer, signed } = acceptAnswer(ledger, { ...subject, approved, reason, for_secs: forSecs }, verified);
  const by = signer?.approver ?? ledger.actor;
  requireEntitled(review, { approver: signer?.approver, approved });

  const approvers = approversOf(ledger);
  const counting = (review.answers ?? []).filter((given) =>
    !given.approved || (given.signer ? stillCounts(given.signer, approvers) : approvers === undefined)
  );
  const isOwn = (given: typeof counting[number]): boolean => given.by === by && !given.signer === !signer;
  requireChange(review, { own: counting.find(isOwn)?.approved, approved });
  // A denial discards earlier approvals. Otherwise reversing it would bring back other people's signatures.
  const kept = counting.filter((given) => !isOwn(given) && (approved || !given.approved));
  const answers = [...kept, { by, signer, approved, reason, forSecs }];
  const denial = answers.find((given) => !given.approved);
  const isMet = isEnough(answers.flatMap((given) => given.signer ?? []), review.needs ?? [], approvers);
  const state: Review["state"] = denial !== undefined ? "denied" : isMet ? "approved" : "pending";
  // An approval covers repeats for the shortest time that any of its signers chose.
  const lastingSecs = state === "approved" ? Math.min(...answers.map((given) => given.forSecs ?? 0)) : 0;
  const settled: Review = {
    ...{ ...review, state, answers, answer: denial?.reason },
    lastsUnder: lastingSecs > 0 ? policyStamp(ledger, review.agentId) : undefined,
    expiresAt: lastingSecs > 0 ? ledger.now + lastingSecs : review.expiresAt,
  };
  ledger.put("review", settled);
  if (state !== "pending") ledger.delete("reviewArguments", id);
  const evidence = { ...reviewEvidence(ledger, settled), reason, state, for_secs: forSecs, signed };
  ledger.record(approved ? "review_approve" : "review_deny", evidence);
  if (state !== "pending" || review.state === "pending") return settled;
  lapseReview(ledger, settled);
  return { ...settled, state: "withdrawn" };
}

/** The failure for a review that is not there. */
export function noSuchReview(id: string): Failure {
  return new Failure("not_found", `there is no review '${id}'; the id may be mistyped, or the review used or lapsed`);
}

function requireValidAnswer({ id, repeats, once }: Review, { approved, reason = "", for_secs: forSecs }: Answer): void {
  const refuse = (why: string): Failure => new Failure("bad_request", why);
  if (reason.length > MAX_REASON_CHARS) throw refuse(`a reason can have at most ${MAX_REASON_CHARS} characters`);
  if (forSecs === undefined) return;
  if (!approved) throw refuse("only an approval can have a duration");
  if (!Number.isInteger(forSecs) || forSecs < 1 || forSecs > MAX_LASTING_SECS) {
    throw refuse(`an approval can last from 1s to ${MAX_LASTING_SECS / 3600}h`);
  }
  if (repeats === undefined) throw refuse(`review '${id}' can only be approved once${once ? `, since ${once}` : ""}`);
}

function requireEntitled(review: Review, { approver, approved }: { approver?: string; approved: boolean }): void {
  const { id, needs = [], askers = [] } = review;
  const refuse = (why: string): Failure => new Failure("forbidden", `review '${id}' ${why}`);
  if (approver === undefined) {
    if (approved && needs.length > 0) {
      throw refuse(`needs ${describeNeeds(needs)}; list their keys under 'approvers' in the policy file`);
    }
  } else if (approved && askers.includes(approver)) {
    throw refuse(`is for a step by '${approver}', and nobody may approve their own step`);
  } else if (needs.length > 0 && needs.every(({ by }) => by?.includes(approver) === false)) {
    throw refuse(`needs ${describeNeeds(needs)}, so '${approver}' cannot answer it`);
  }
}

/**
 * Refuses an answer that would change nothing, or that would override another person's denial. `own` is what this
 * person answered before, if they did.
 */
function requireChange(review: Review, { own, approved }: { own: boolean | undefined; approved: boolean }): void {
  const { id, state, answers = [] } = review;
  const refuse = (what: string): Failure => new Failure("bad_request", `review '${id}' has already been ${what}`);
  // An earlier release did not keep who denied a review.
  if (state === "approved" ? approved : state === "denied" && answers.length === 0) throw refuse(state);
  if (approved && state === "denied" && own !== false) {
    throw refuse(`denied by ${answers[0]?.by}, and only they can reverse that`);
  }
  if (own === approved) throw refuse(approved ? "approved by you, and nobody counts twice" : "denied");
}

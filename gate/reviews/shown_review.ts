// A review as a person sees it: plain data, the same for a terminal, a sidecar's reply and a browser.
import { approversOf } from "../controls/approvers.ts";
import { type Need, stillCounts, unmetNeeds } from "../model/quorum.ts";
import type { Review } from "../model/rows.ts";
import type { SignableReview } from "../model/statement.ts";
import type { Ledger } from "../store/ledger.ts";

/** One review. Its text comes from an agent, so escape it. `viewOf` lays out its arguments. */
export interface ShownReview extends SignableReview {
  readonly state: Review["state"];
  readonly rule: string;
  readonly reason: string;
  /** What the call would do, in plain sentences. */
  readonly effects: readonly string[];
  readonly created_at: number;
  readonly expires_at: number;
  /** Each person's latest answer, while it counts. `by` is an approver, or an operator such as `user:root`. */
  readonly answers: readonly { by: string; approved: boolean; reason?: string; for_secs?: number }[];
  /** Who must still sign. Empty when nobody must, or when the policy names no approvers. */
  readonly needed: readonly Need[];
  /** Why an approval cannot cover repeats; null when it can. */
  readonly once: string | null;
  /** Whether it is approved for repeats until `expires_at`. */
  readonly lasting: boolean;
}

/** A review in any state, unless it has been used or has lapsed. */
export function shownReview(ledger: Ledger, id: string): ShownReview | undefined {
  const review = ledger.get("review", id);
  if (review === undefined || ledger.now >= review.expiresAt) return undefined;
  const { agentId, tool, dest, cwd = null, state, rule, reason, salt, needs = [], askers = [] } = review;
  const held = state === "pending" ? ledger.get("reviewArguments", id) : undefined;
  const approvers = approversOf(ledger);
  const answers = (review.answers ?? [])
    .filter(({ approved, signer }) => !approved || signer === undefined || stillCounts(signer, approvers))
    .map(({ by, approved, reason, forSecs }) => ({ by, approved, reason, for_secs: forSecs }));
  const needsSignatures = state === "pending" && (approvers !== undefined || needs.length > 0);
  const needed = (needsSignatures ? unmetNeeds(needs, answers.map(({ by }) => by)) : [])
    .map(({ by, quorum }) => ({ by: by?.filter((name) => !askers.includes(name)), quorum }));
  return {
    ...{ id, state, agent_id: agentId, tool, dests: review.dests ?? dest?.split(",") ?? [], cwd },
    ...{ arguments_json: held?.json ?? null, incidental: held?.incidental ?? [] },
    effects: held?.effects ?? [],
    ...{ rule, reason, salt, call_digest: review.callDigest, created_at: review.createdAt },
    ...{ expires_at: review.expiresAt, answers, needed, lasting: review.lastsUnder !== undefined },
    once: review.repeats === undefined ? review.once ?? "an earlier release opened it" : null,
  };
}

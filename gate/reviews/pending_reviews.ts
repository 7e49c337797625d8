import { parseExact } from "../../seal/json.ts";
import type { Gate } from "../admit/gate.ts";
import { AgentFilter } from "../evidence/agent_filter.ts";
import type { Review } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";
import { type ShownReview, shownReview } from "./shown_review.ts";
import { sweepReviews } from "./sweep_reviews.ts";

/** A call that waits for a person, as `pending --json` and `notify` print it. */
export interface PendingReview extends Omit<ShownReview, "arguments_json"> {
  /** The destinations, joined with commas. */
  dest: string | null;
  /**
   * For `JSON.stringify`, which writes each number exactly as the caller sent it. Null when the call came with none.
   */
  arguments: unknown;
}

/** The ids of the pending reviews, or with `answered` of all, oldest first. It first erases those that have lapsed. */
export async function pendingIds(
  gate: Gate,
  agentId?: string,
  { answered }: { answered?: boolean } = {},
): Promise<string[]> {
  await sweepReviews(gate);
  const agents = agentId === undefined ? undefined : new AgentFilter(gate, agentId);
  const reviews: Review[] = [];
  for await (const review of gate.reports.rows("review")) {
    if ((answered || review.state === "pending") && await agents?.has(review.agentId) !== false) reviews.push(review);
  }
  return reviews.sort((one, other) => one.openedSeq - other.openedSeq)
    .map(({ id }) => id);
}

/** The pending reviews, oldest first, with one call's arguments in memory at a time. */
export async function* pendingReviews(gate: Gate, agentId?: string): AsyncGenerator<PendingReview> {
  for (const id of await pendingIds(gate, agentId)) {
    const review = await gate.read((ledger) => pendingReview(ledger, id));
    if (review !== undefined) yield review;
  }
}

/** One review with its arguments, unless it has been settled. */
export function pendingReview(ledger: Ledger, id: string): PendingReview | undefined {
  const review = shownReview(ledger, id);
  return review?.state === "pending" ? listedReview(review) : undefined;
}

/** Converts a review to the form that `pending --json` and `notify` print. */
export function listedReview(review: ShownReview): PendingReview {
  const { arguments_json, ...rest } = review;
  return { ...rest, dest: review.dests.join(",") || null, arguments: parseExact(arguments_json ?? "null") };
}

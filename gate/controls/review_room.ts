// How the agents under one root share its queue of pending reviews.
import type { Lease, Review } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";

/** The most reviews that a root and its descendants can have pending. */
export const MAX_PENDING_REVIEWS = 100;
/** The most characters of arguments in those reviews. */
export const MAX_PENDING_CHARS = 32 << 20;

/**
 * Whether the first agent of `lineage` may add a review of `heldChars` to those `pending` under its root. Each pending
 * review is weighted by the number of leases that its agent's lineage shares with the caller's. So a child and its
 * descendants can take only half of the free room, and the rest stays available to its siblings, at every level.
 */
export function hasReviewRoom(
  ledger: Ledger,
  lineage: readonly Lease[],
  { pending, heldChars }: { pending: readonly Review[]; heldChars: number },
): boolean {
  const callerIds = new Set(lineage.map(({ id }) => id));
  let [count, chars] = [1, heldChars];
  for (const [agentId, reviews] of Map.groupBy(pending, (review) => review.agentId)) {
    const shared = Math.max(1, lineageOf(ledger, agentId).filter(({ id }) => callerIds.has(id)).length);
    count += shared * reviews.length;
    chars += shared * reviews.reduce((sum, review) => sum + review.heldChars, 0);
  }
  return count <= MAX_PENDING_REVIEWS && chars <= MAX_PENDING_CHARS;
}

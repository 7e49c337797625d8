import type { Gate } from "../admit/gate.ts";
import { dropLapsedReviews } from "../controls/reviews.ts";

/** Deletes every review that is past its deadline, with its arguments. It writes only if there is one. */
export async function sweepReviews(gate: Gate): Promise<void> {
  const now = await gate.read((ledger) => ledger.now);
  const agentIds = new Set<string>();
  for await (const review of gate.reports.rows("review")) if (now >= review.expiresAt) agentIds.add(review.agentId);
  if (agentIds.size > 0) await gate.control((ledger) => agentIds.forEach((id) => dropLapsedReviews(ledger, id)));
}

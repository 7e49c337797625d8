import { parseExact } from "../../seal/json.ts";
import type { Gate } from "../admit/gate.ts";
import type { Ledger } from "../store/ledger.ts";
import { sweepReviews } from "./sweep_reviews.ts";

/** A call that waits for a person, as `pending --json` and `notify` give it. */
export interface PendingReview {
  id: string;
  agent_id: string;
  tool: string;
  dest: string | null;
  cwd: string | null;
  /** For `JSON.stringify`, which spells each number as the caller did. Null when the call came with none. */
  arguments: unknown;
  rule: string;
  reason: string;
  /** With it, whoever keeps this object can show that evidence's `call_digest` is of this call. */
  salt: string;
  created_at: number;
  expires_at: number;
}

/** The ids of the pending reviews, oldest first. On the way, it erases those that have lapsed. */
export async function pendingIds(gate: Gate, agentId?: string): Promise<string[]> {
  await sweepReviews(gate);
  return (await Array.fromAsync(gate.reports.rows("review")))
    .filter((review) => review.state === "pending")
    .filter((review) => agentId === undefined || review.agentId === agentId)
    .sort((one, other) => one.openedSeq - other.openedSeq)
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
  const review = ledger.get("review", id);
  const held = ledger.get("reviewArguments", id);
  if (review?.state !== "pending" || held === undefined) return undefined;
  const { agentId, tool, dest = null, cwd = null, rule, reason, salt, createdAt, expiresAt } = review;
  const call = { agent_id: agentId, tool, dest, cwd, arguments: parseExact(held.json) };
  return { id, ...call, rule, reason, salt, created_at: createdAt, expires_at: expiresAt };
}

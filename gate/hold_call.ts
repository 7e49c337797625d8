// Keeps a call that needs a person waiting, until an answer or anything else may have changed its verdict.
import { sleep } from "../host/clock.ts";
import type { Call } from "./call.ts";
import type { Gate } from "./gate.ts";
import { lineageOf } from "./lineage.ts";
import type { Ledger } from "./store/ledger.ts";
import type { Denial, Verdict } from "./verdict.ts";

/** The most calls under one root that a process holds at once. Each costs it a look at the store every few ms. */
export const MAX_HELD_CALLS = 256;
/** How often a held call looks for an answer that another process may have given. */
const POLL_MS = 25;
/** How often a held call's lease slides: more often than the shortest idle time. */
const SLIDE_MS = 400;

/** A call to hold, until `deadlineMs` by `performance.now()` at the latest. */
export interface Hold {
  readonly call: Call;
  readonly deadlineMs: number;
  readonly signal: AbortSignal | undefined;
  /** Gives a fresh verdict. */
  judge(): Promise<Verdict>;
}

/** Whether a verdict waits for a person's answer. */
export function isPending(verdict: Verdict): verdict is Denial {
  return verdict.decision === "deny" && verdict.reviewState === "pending";
}

/** Holds a call under review, if its agent's root has a place for one more, and gives its last verdict. */
export async function holdCall(gate: Gate, verdict: Verdict, hold: Hold): Promise<Verdict> {
  const { held } = gate.parts;
  const { agentId } = hold.call;
  const rootId = await gate.readFor(agentId, (ledger) => lineageOf(ledger, agentId).at(-1)?.id ?? agentId);
  const count = (): number => held.get(rootId) ?? 0;
  if (count() >= MAX_HELD_CALLS) return verdict;
  held.set(rootId, count() + 1);
  try {
    while (isPending(verdict) && await awaitChange(gate, verdict, hold)) verdict = await hold.judge();
    return verdict;
  } finally {
    if (count() > 1) held.set(rootId, count() - 1);
    else held.delete(rootId);
  }
}

/** Waits while a review is pending. Tells whether something changed that calls for a fresh verdict. */
async function awaitChange(gate: Gate, denial: Denial, { call, deadlineMs, signal }: Hold): Promise<boolean> {
  const { agentId, tool } = call;
  let slideAtMs = performance.now() + SLIDE_MS;
  while (performance.now() < deadlineMs) {
    // All held calls wake together, and so share one look at the store.
    await sleep(POLL_MS - Date.now() % POLL_MS, signal);
    if (signal?.aborted) return false;
    const active = performance.now() >= slideAtMs;
    if (active) slideAtMs = performance.now() + SLIDE_MS;
    const [isOpen, stands] = await Promise.all([
      gate.readFor(agentId, (ledger) => isUnanswered(ledger, call, denial)),
      gate.standing({ agentId, tools: [tool], active }),
    ]);
    if (!isOpen || stands.denial !== undefined || stands.tools.length === 0) return true;
  }
  return false;
}

function isUnanswered(ledger: Ledger, { agentId, tool }: Call, { reviewId = "", rule }: Denial): boolean {
  const review = ledger.get("review", reviewId);
  if (review?.state !== "pending" || ledger.now >= review.expiresAt) return false;
  return rule !== "gate:irreversible" || !ledger.get("lease", agentId)?.approvals.includes(tool);
}

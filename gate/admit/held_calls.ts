// Keeps a call that needs a person waiting, until an answer or anything else may have changed its verdict.
import { sleep } from "../../host/clock.ts";
import { approversOf } from "../controls/approvers.ts";
import { useOneShot } from "../decide/permission.ts";
import type { Admitter, Call, HoldOptions } from "../model/call.ts";
import type { Denial, Verdict } from "../model/verdict.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";
import type { Operation } from "../store/store.ts";
import { refuseLostTool } from "./lost_tool.ts";

/** The most calls under one root that a process holds at once. Each one polls the store. */
export const MAX_HELD_CALLS = 256;
/** How often a held call looks for an answer that another process may have given. */
const POLL_MS = 25;
/** How often a held call's lease is renewed. This must be less than the shortest idle time. */
const RENEW_MS = 400;

/** A call to hold, until `deadlineMs` by `performance.now()` at the latest. */
export interface Hold {
  readonly call: Call;
  readonly deadlineMs: number;
  readonly signal: AbortSignal | undefined;
  readonly mayHold: HoldOptions["mayHold"];
  readonly gate: Pick<Admitter, "standing">;
  /** Reads the store as the caller. */
  read<T>(operation: Operation<T>): Promise<T>;
  /** Returns a fresh verdict. */
  judge(): Promise<Verdict>;
}

/** Whether a verdict waits for a person's answer. */
export function isPending(verdict: Verdict): verdict is Denial {
  return verdict.decision === "deny" && verdict.reviewState === "pending";
}

/** The calls that one process is holding. */
export class HeldCalls {
  readonly #countByRoot = new Map<string, number>();

  /** Holds a call under review, if its agent's root has room for one more, and returns its last verdict. */
  async hold(verdict: Verdict, hold: Hold): Promise<Verdict> {
    const { agentId } = hold.call;
    const rootId = await hold.read((ledger) => lineageOf(ledger, agentId).at(-1)?.id ?? agentId);
    const count = (): number => this.#countByRoot.get(rootId) ?? 0;
    if (count() >= MAX_HELD_CALLS || hold.mayHold?.(rootId) === false) return verdict;
    this.#countByRoot.set(rootId, count() + 1);
    try {
      while (isPending(verdict) && await awaitChange(verdict, hold)) verdict = await hold.judge();
      return verdict;
    } finally {
      if (count() > 1) this.#countByRoot.set(rootId, count() - 1);
      else this.#countByRoot.delete(rootId);
    }
  }
}

/** Waits while a review is pending. Returns whether something changed that needs a fresh verdict. */
async function awaitChange(denial: Denial, { call, deadlineMs, signal, gate, read }: Hold): Promise<boolean> {
  const { agentId, tool } = call;
  let renewAtMs = performance.now() + RENEW_MS;
  while (performance.now() < deadlineMs) {
    // All held calls wake together, and so share one read of the store.
    await sleep(POLL_MS - Date.now() % POLL_MS, signal);
    if (signal?.aborted) return false;
    const active = performance.now() >= renewAtMs;
    if (active) renewAtMs = performance.now() + RENEW_MS;
    const [isOpen, lost] = await Promise.all([
      read((ledger) => isUnanswered(ledger, call, denial)),
      refuseLostTool(gate, { agentId, tool }, { active, isPaidFor: false }),
    ]);
    if (!isOpen || lost !== undefined) return true;
  }
  return false;
}

function isUnanswered(ledger: Ledger, { agentId, tool }: Call, { reviewId = "", rule }: Denial): boolean {
  const review = ledger.get("review", reviewId);
  if (review?.state !== "pending" || ledger.now >= review.expiresAt) return false;
  const lease = rule === "gate:irreversible" ? ledger.get("lease", agentId) : undefined;
  return lease === undefined || useOneShot(lease, tool, approversOf(ledger)) === undefined;
}

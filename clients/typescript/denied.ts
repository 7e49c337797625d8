import type { Denial, DenyCode } from "./call.ts";

/** Thrown by a protected function when its call is denied. */
export class Denied extends Error {
  override name = "Denied";
  readonly code: DenyCode;
  /** The whole answer: the rule, its reason, and any review. */
  readonly decision: Denial;

  constructor(decision: Denial) {
    super(`denied (${decision.code}) by ${decision.rule}: ${decision.reason}`);
    this.code = decision.code;
    this.decision = decision;
  }
}

/** Returns the code of the denial behind an error, however an SDK has wrapped it; `undefined` for any other error. */
export function denialCode(error: unknown): DenyCode | undefined {
  for (const seen = new Set<unknown>(); error instanceof Error && !seen.has(error);) {
    if (error instanceof Denied) return error.code;
    seen.add(error);
    // The OpenAI Agents SDK keeps what a tool threw in `error`.
    error = error.cause ?? Reflect.get(error, "error");
  }
  return undefined;
}

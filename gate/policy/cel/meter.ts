// cel-js has no limit on its work, so its evaluator is patched to count each value that passes through it.
import type { ASTNode } from "@marcbachmann/cel-js";
import { Failure } from "../../../host/failure.ts";
import { isOpenEnded } from "../open_ended.ts";

/**
 * The most steps that one call's rules may take. A step is one operation, one item of a list or map, or 64 characters.
 */
export const MAX_STEPS = 5_000_000;
/**
 * The time limit for one call's rules. Counting steps keeps a verdict the same on any machine, and this limit catches
 * steps that are slow, such as reading the disk.
 */
export const MAX_RULE_MS = 2000;
const CHARS_PER_STEP = 64;
const STEPS_PER_CLOCK_READ = 256;
/** At worst these compare the whole of one string at each place in another. */
const SEARCHES = new Set(["contains", "indexOf", "lastIndexOf", "split"]);

/** The part of cel-js's evaluator through which it reaches every node. */
export interface Evaluator {
  run(node: ASTNode, context: unknown): unknown;
  /** Like `run`, but returns an error as a value, which `||`, `&&`, `all` and `exists` may then ignore. */
  tryEval(node: ASTNode, context: unknown): unknown;
}

/** Counts the steps and the time that one call's rules have used. */
export class Meter {
  #steps = 0;
  #nextClockRead = STEPS_PER_CLOCK_READ;
  #deadlineMs: number | undefined;

  /**
   * Counts some steps.
   * @throws {Failure} once the call is over either limit, and at every use after that.
   */
  spend(steps: number): void {
    if ((this.#steps += steps) < this.#nextClockRead) return;
    const nowMs = performance.now();
    if (this.#steps > MAX_STEPS || nowMs > (this.#deadlineMs ??= nowMs + MAX_RULE_MS)) {
      throw new Failure("rule_error", "the arguments take too much work to check");
    }
    this.#nextClockRead = Math.min(this.#steps + STEPS_PER_CLOCK_READ, MAX_STEPS + 1);
  }
}

/** Makes `evaluator` charge all its work to the meter that `current` returns. */
export function attachMeter(evaluator: Evaluator, current: () => Meter): void {
  const run = evaluator.run.bind(evaluator);
  const tryEval = evaluator.tryEval.bind(evaluator);
  const charsOf = (node: ASTNode | undefined, context: unknown): number => {
    const value = node && evaluator.run(node, context);
    return typeof value === "string" ? value.length : 0;
  };
  evaluator.run = (node, context) => {
    if (node.op === "rcall" && node.args[2][0]?.op !== "value" && SEARCHES.has(node.args[0])) {
      current().spend(charsOf(node.args[1], context) * charsOf(node.args[2][0], context) / CHARS_PER_STEP);
    } else if (node.op === "call" && node.args[0] === "duration") {
      // Its regular expression takes cubic time on a row of digits.
      current().spend(charsOf(node.args[1][0], context) ** 3 / CHARS_PER_STEP);
    }
    const value = run(node, context);
    current().spend(1 + weigh(value));
    return value;
  };
  evaluator.tryEval = (node, context) => {
    // Charge outside `tryEval`, so that the meter's error cannot be ignored like other errors.
    current().spend(1);
    return tryEval(node, context);
  };
}

function weigh(value: unknown): number {
  if (typeof value === "string") return Math.floor(value.length / CHARS_PER_STEP);
  if (typeof value !== "object") return 0;
  if (value instanceof Map) return value.size;
  if (value instanceof Uint8Array) return Math.floor(value.length / CHARS_PER_STEP);
  return Array.isArray(value) && !isOpenEnded(value) ? value.length : 0;
}

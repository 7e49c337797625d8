// cel-js uses JavaScript's conversions, string offsets and dates, which differ from CEL's in ways that can let a call
// past a rule. Its functions cannot be registered again, so they are corrected on each node that uses one.
import { type ASTNode, EvaluationError } from "@marcbachmann/cel-js";
import { CORRECTIONS } from "./corrections.ts";
import type { Evaluator } from "./meter.ts";

const [MIN_INT, MAX_INT] = [-(2n ** 63n), 2n ** 63n - 1n];
/** The years 1 to 9999. */
const [MIN_TIME_MS, MAX_TIME_MS] = [-62_135_596_800_000, 253_402_300_799_999];
const NANOS = 1_000_000_000n;
const ORDERINGS = new Set(["<", "<=", ">", ">="]);

type Handle = (...values: unknown[]) => unknown;

interface Duration {
  seconds: bigint;
  nanos: number;
}

const corrected = new WeakSet<ASTNode>();

/** Patches `evaluator` to return the value that CEL specifies, or to throw. */
export function attachConformance(evaluator: Evaluator): void {
  const run = evaluator.run.bind(evaluator);
  evaluator.run = (node, context) => {
    const correct = correctionOf(node);
    if (correct !== undefined && !corrected.has(node)) {
      Reflect.set(node, "handle", correct(Reflect.get(node, "handle"), node));
      corrected.add(node);
    }
    const value = run(node, context);
    if (isOutOfRange(value)) throw new EvaluationError({ code: "numeric_overflow", message: "overflow", node });
    // cel-js drops a repeated key, and one named `constructor`, `prototype` or `__proto__`.
    if (node.op === "map" && Object.keys(Object(value)).length < node.args.length) {
      throw new EvaluationError({ code: "repeated_or_reserved_key", message: "key", node });
    }
    return value;
  };
}

function correctionOf(node: ASTNode): ((handle: Handle, node: ASTNode) => Handle) | undefined {
  if (node.op === "call" || node.op === "rcall") return CORRECTIONS.has(node.args[0]) ? correctFunction : undefined;
  if (node.op === "+" || node.op === "-") return correctSum;
  return ORDERINGS.has(node.op) ? correctOrdering : undefined;
}

function correctFunction(handle: Handle, node: ASTNode): Handle {
  const name = String(Object(node.args)[0]);
  const correction = CORRECTIONS.get(name);
  return (values, ...rest) => {
    // cel-js passes a function's receiver and arguments as one list, and checks their types.
    // Its own `json()` fails on any bytes when it has no `Buffer`.
    const value = name === "json" && Object(values)[0] instanceof Uint8Array ? null : handle(values, ...rest);
    try {
      return correction?.(values as never) ?? value;
    } catch {
      throw new EvaluationError({ code: "invalid_value", message: "invalid value", node });
    }
  };
}

/** Orders strings by code point, as CEL does. JavaScript puts surrogates before U+E000 to U+FFFF. */
function correctOrdering(handle: Handle): Handle {
  return (left, right, ...rest) => {
    if (typeof left !== "string" || typeof right !== "string") return handle(left, right, ...rest);
    let at = 0;
    while (at < left.length && left[at] === right[at]) at++;
    const keyOf = (text: string): string => at < text.length ? String(text.codePointAt(at)).padStart(7, "0") : "";
    return handle(keyOf(left), keyOf(right), ...rest);
  };
}

/** Recomputes the sum or difference of two durations. cel-js loses a second when a negative duration has a fraction. */
function correctSum(handle: Handle, node: ASTNode): Handle {
  const nanosOf = ({ seconds, nanos }: Duration): bigint => seconds * NANOS + BigInt(nanos);
  return (left, right, ...rest) => {
    const value = handle(left, right, ...rest);
    if (!isDuration(left) || !isDuration(right)) return value;
    const sum = nanosOf(left) + (node.op === "+" ? nanosOf(right) : -nanosOf(right));
    return Reflect.construct(left.constructor, [sum / NANOS, Number(sum % NANOS)]);
  };
}

function isDuration(value: unknown): value is Duration {
  return typeof value === "object" && value !== null && typeof Reflect.get(value, "seconds") === "bigint";
}

function isOutOfRange(value: unknown): boolean {
  if (typeof value === "bigint") return value < MIN_INT || value > MAX_INT;
  return value instanceof Date && !(value.getTime() >= MIN_TIME_MS && value.getTime() <= MAX_TIME_MS);
}

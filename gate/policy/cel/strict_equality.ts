// Tools often read "11" as 11 and "true" as true. In CEL they are merely unequal, which would get them past a `deny`.
import { type ASTNode, EvaluationError } from "@marcbachmann/cel-js";
import type { Evaluator } from "./meter.ts";

type Handle = (left: unknown, right: unknown, node: ASTNode, evaluator: Evaluator) => unknown;

const guarded = new WeakSet<ASTNode>();

/** Makes it an error for `evaluator` to compare values of different types. Anything may be compared with null. */
export function attachStrictEquality(evaluator: Evaluator): void {
  const run = evaluator.run.bind(evaluator);
  evaluator.run = (node, context) => {
    if ((node.op === "==" || node.op === "!=" || node.op === "in") && !guarded.has(node)) {
      // cel-js keeps an operator's function on its node, where both operands arrive already evaluated.
      const handle: Handle = Reflect.get(node, "handle");
      const strict: Handle = (left, right, ...rest) => {
        const result = handle(left, right, ...rest);
        const isMixed = node.op === "in" ? !result && mixesTypes(left, right, node.args[1]) : differ(left, right);
        if (isMixed) throw new EvaluationError({ code: "no_such_overload", message: "mixed types", node });
        return result;
      };
      Reflect.set(node, "handle", strict);
      guarded.add(node);
    }
    return run(node, context);
  };
}

/**
 * Returns whether `value in list` mixes types. A list literal in the rule may mix types on purpose, so it needs only
 * one item of the value's type. In any other list, every item must have that type.
 */
function mixesTypes(value: unknown, list: unknown, { op }: ASTNode): boolean {
  if (!Array.isArray(list) || list.length === 0) return false;
  return op === "list" ? list.every((item) => differ(value, item)) : list.some((item) => differ(value, item));
}

function differ(left: unknown, right: unknown): boolean {
  const [one, other] = [kindOf(left), kindOf(right)];
  return one !== other && one !== undefined && other !== undefined;
}

function kindOf(value: unknown): string | undefined {
  if (typeof value !== "object") return typeof value === "bigint" ? "number" : typeof value;
  return Array.isArray(value) ? "list" : value instanceof Map ? "map" : undefined;
}

import type { ASTNode } from "@marcbachmann/cel-js";
import type { Language } from "./load_expressions.ts";

/** How an expression uses the name `run`. */
export interface RunReads {
  /** Each NAME of `run.NAME` and `run['NAME']`. */
  fields: Set<string>;
  /** Whether it uses `run` in any other way, so that nobody can tell which fields it reads. */
  isOpaque: boolean;
  /** Whether it may have a variable of its own by that name, as in `list.all(run, ...)`. */
  isRebound: boolean;
}

/** Finds what a valid expression reads of a run. It uses the parse tree, so quoted text does not count. */
export function runReads({ environment }: Language, source: string): RunReads {
  const reads: RunReads = { fields: new Set(), isOpaque: false, isRebound: false };
  const pending: unknown[] = source.includes("run") ? [environment.parse(source).ast] : [];
  for (const part of pending) {
    if (Array.isArray(part)) { for (const item of part) pending.push(item); }
    if (!isNode(part) || part.op === "value") continue;
    const field = fieldOf(part);
    if (field !== undefined) reads.fields.add(field);
    else if (isRun(part)) reads.isOpaque = true;
    else pending.push(part.args);
    if (part.op === "rcall" && part.args[2].length > 1 && isRun(part.args[2][0])) reads.isRebound = true;
  }
  return reads;
}

function fieldOf({ op, args }: ASTNode): string | undefined {
  if (op === "." || op === ".?") return isRun(args[0]) ? args[1] : undefined;
  if ((op !== "[]" && op !== "[?]") || !isRun(args[0])) return undefined;
  return args[1].op === "value" && typeof args[1].args === "string" ? args[1].args : undefined;
}

function isRun(node: ASTNode | undefined): boolean {
  return node?.op === "id" && node.args === "run";
}

function isNode(part: unknown): part is ASTNode {
  return typeof part === "object" && part !== null && "op" in part;
}

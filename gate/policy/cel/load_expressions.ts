import { restoreBuffer } from "./hide_buffer.ts";
import { type ASTNode, Environment, EvaluationError } from "@marcbachmann/cel-js";
import { Failure } from "../../../host/failure.ts";
import { within } from "../../effects/within.ts";
import { effectNames } from "../../model/effect.ts";
import type { RuleCall } from "../../model/rule.ts";
import { host } from "../host.ts";
import { checkPatches } from "./check_patches.ts";
import { attachConformance } from "./conform.ts";
import { attachMeter, type Evaluator, Meter } from "./meter.ts";
import { attachStrictEquality } from "./strict_equality.ts";
import { withMaps } from "./with_maps.ts";

restoreBuffer();

/** One call as expressions see it, with the meter that counts their work. */
export interface CallScope {
  variables: {
    effects: string[];
    agent: string;
    tool: string;
    dest: string | undefined;
    cwd: string | undefined;
    args: unknown;
    run: unknown;
  };
  meter: Meter;
  /** Set when evaluation reached `matches()`, and the regular expression engine had not been loaded. */
  needsRegex?: true;
}

/** Returns an expression's value, or throws a `Failure` whose message contains no data from the call. */
export type Expression = (scope: CallScope) => unknown;

/** Compiles one of the sources that {@link loadExpressions} was given. */
export type Compile = (source: string) => Expression;

/** CEL with our variables and functions. */
export interface Language {
  environment: Environment;
  compile: Compile;
  scopeOf(call: RuleCall): CallScope;
}

interface Checker {
  check(node: ASTNode, context: unknown): unknown;
  getType(name: string): unknown;
}

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
  "%": (left, right) => left % right,
};
const UNSENT: Record<string, string> = { args: "arguments", dest: "destination", cwd: "directory" };
const SYNC = { async: false };

// Making an environment is expensive, so there is one. Evaluation is synchronous, so one call is in scope at a time.
let language: Language | undefined;
let active: CallScope;
let shell: typeof import("../commands.ts");
let regex: typeof import("../compile_regex.ts") | undefined;

/** Loads CEL. It also loads the shell parser and the regular expression engine if one of `sources` needs them. */
export async function loadExpressions(sources: readonly string[], { withRegex = true } = {}): Promise<Language> {
  if (sources.some((source) => source.includes("commands"))) shell ??= await import("../commands.ts");
  if (withRegex && sources.some((source) => source.includes("matches"))) regex ??= await import("../compile_regex.ts");
  if (language !== undefined) return language;
  const environment = createEnvironment();
  const made: Language = { environment, compile: (source) => compile(environment, source), scopeOf };
  checkPatches(made);
  return language = made;
}

function createEnvironment(): Environment {
  const environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
    .registerVariable("args", "map")
    .registerVariable("run", "map")
    .registerVariable("effects", "list<string>")
    .registerFunction("within(string, string): bool", (path, root) => within(path, root, active.variables.cwd), SYNC)
    .registerFunction("host(string): string", host, SYNC)
    .registerFunction("commands(string): list<list<string>>", (text) => shell.commands(text), SYNC)
    // The built-in `matches` backtracks and cannot be replaced, but a macro of that name is found first.
    .registerFunction("list.matches(ast): bool", matchesMacro)
    .registerFunction("_metered(ast): dyn", meteredMacro);
  for (const name of ["agent", "tool", "dest", "cwd"]) environment.registerVariable(name, "string");
  // JSON numbers are doubles, and people write `args.cents / 100`.
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: number | bigint, right: number | bigint): number => apply(Number(left), Number(right));
    environment.registerOperator(`double ${operator} int: double`, mixed);
    environment.registerOperator(`int ${operator} double: double`, mixed);
  }
  return environment;
}

function matchesMacro({ receiver, args: [pattern] }: { receiver: ASTNode; args: [ASTNode] }): object {
  if (pattern.op !== "value" || typeof pattern.args !== "string") {
    throw new Failure("rule_error", "matches() takes its pattern as a quoted string");
  }
  const test = regex?.compileRegex(pattern.args) ?? failWithoutRegex;
  return {
    ...SYNC,
    typeCheck(checker: Checker, _macro: unknown, context: unknown): unknown {
      checker.check(receiver, context);
      return checker.getType("bool");
    },
    evaluate: (evaluator: Evaluator, _macro: unknown, context: unknown) => test(evaluator.run(receiver, context)),
  };
}

function failWithoutRegex(): never {
  active.needsRegex = true;
  throw new Failure("rule_error", "matches() has not been loaded");
}

let meteredEvaluator: Evaluator | undefined;

/** Patches the evaluator on first use, then evaluates the body. cel-js exposes its evaluator only to macros. */
function meteredMacro({ args: [body] }: { args: [ASTNode] }): object {
  return {
    ...SYNC,
    typeCheck: (checker: Checker, _macro: unknown, context: unknown) => checker.check(body, context),
    evaluate(evaluator: Evaluator, _macro: unknown, context: unknown): unknown {
      if (evaluator !== meteredEvaluator) {
        attachStrictEquality(meteredEvaluator = evaluator);
        attachConformance(evaluator);
        attachMeter(evaluator, () => active.meter);
      }
      return evaluator.run(body, context);
    },
  };
}

function compile(environment: Environment, source: string): Expression {
  // The line break ends a comment at the end of the source.
  const evaluate = environment.parse(`_metered(${source}\n)`);
  return (scope) => {
    active = scope;
    try {
      return evaluate(scope.variables);
    } catch (error) {
      throw error instanceof EvaluationError ? new Failure("rule_error", explain(error)) : error;
    }
  };
}

/**
 * Builds an error message from the error's code and the rule's text. The library's messages quote the call's values.
 */
function explain({ code, node }: EvaluationError): string {
  const part = node?.input?.slice(node.start, node.end) ?? "the rule";
  if (code === "unknown_variable" && part in UNSENT) return `the call came with no ${UNSENT[part]}`;
  if (code === "no_such_key" || code === "index_out_of_bounds") return `${part} is missing`;
  if (/overload|_type$|_operand$|_range$/.test(code)) return `a value has the wrong type in ${part}`;
  return `${code.replaceAll("_", " ")} in ${part}`;
}

function scopeOf({ agentId, tool, cwd, args, run, effects }: RuleCall): CallScope {
  return {
    variables: {
      agent: agentId,
      tool,
      dest: undefined,
      cwd,
      args: withMaps(args),
      run: withMaps(run),
      effects: effects ? effectNames(effects) : [],
    },
    meter: new Meter(),
  };
}

import { Failure } from "../../host/failure.ts";
import { foldDestination } from "../decide/permits.ts";
import { describeEffect } from "../model/effect.ts";
import { covers, type Rule, type RuleCall, type RuleFacts, selects } from "../model/rule.ts";
import type { CallScope, Compile, Expression } from "./cel/load_expressions.ts";

/** The kinds of rule that contain an expression. Those that refuse outright come first, so that the strictest wins. */
export const EXPRESSION_KINDS = ["deny", "require", "review", "cost"] as const;

/** One of {@link EXPRESSION_KINDS}. */
export type ExpressionKind = typeof EXPRESSION_KINDS[number];

/** The expression that needs no CEL. */
const ALWAYS = "true";

/** The size of the cache of plans. Callers choose tool names, so it needs a limit. */
const MAX_CACHED_PLANS = 1024;

interface Check {
  rule: Rule;
  kind: ExpressionKind;
  source: string;
  compiled?: Expression;
}

/** The checks and limits that apply to one tool. */
interface Plan {
  checks: Check[];
  limits: RuleFacts["limits"];
  /** The rules behind `limits`, if any of them selects by effect. */
  limiting: Rule[] | undefined;
  readsDest: boolean;
}

/**
 * Returns a function that evaluates `rules` for a call. That function never throws: a rule that fails is a denial. Only
 * the libraries that the rules mention are loaded, and each expression is compiled on first use. With `onRegexNeeded`,
 * the regular expression engine is not loaded either. That callback is called if evaluation reaches `matches()`, and
 * the caller must then discard the result.
 */
export async function compileRules(
  rules: readonly Rule[],
  onRegexNeeded?: () => void,
): Promise<(call: RuleCall) => RuleFacts> {
  const sorted = rules.toSorted((one, other) => one.id < other.id ? -1 : Number(one.id > other.id));
  const checks = EXPRESSION_KINDS.flatMap((kind) =>
    sorted.flatMap((rule): Check[] => rule[kind] === undefined ? [] : [{ rule, kind, source: rule[kind] }])
  );
  const sources = checks.map(({ source }) => source).filter((source) => source !== ALWAYS);
  const language = sources.length === 0
    ? undefined
    : await (await import("./cel/load_expressions.ts")).loadExpressions(sources, { withRegex: !onRegexNeeded });
  const plans = new Map<string, Plan>();

  function planFor(tool: string): Plan {
    const limited = sorted.filter((rule) => rule.limit && covers(rule, tool));
    const [limits, limiting] = [limitsOf(limited), limited.some(({ effects }) => effects) ? limited : undefined];
    const covering = checks.filter((check) => covers(check.rule, tool));
    const plan = {
      checks: covering,
      limits,
      limiting,
      readsDest: covering.some(({ source }) => source.includes("dest")),
    };
    if (plans.size >= MAX_CACHED_PLANS) plans.clear();
    plans.set(tool, plan);
    return plan;
  }

  return (call) => {
    const plan = plans.get(call.tool) ?? planFor(call.tool);
    const limits = plan.limiting ? limitsOf(plan.limiting.filter((rule) => selects(rule, call))) : plan.limits;
    if (plan.checks.length === 0) return { reviews: [], costs: [], limits };
    // One scope serves every destination, so that one meter bounds the work of the whole call.
    let scope: CallScope | undefined;
    const judge = (dest: string | undefined): RuleFacts => {
      const facts: RuleFacts = { reviews: [], costs: [], limits };
      for (const check of plan.checks) {
        if (!selects(check.rule, call)) continue;
        try {
          let value: unknown = true;
          if (language !== undefined && check.source !== ALWAYS) {
            (scope ??= language.scopeOf(call)).variables.dest = dest;
            value = evaluate(check, language.compile, scope);
          }
          const worded = check.rule.programs === undefined ? check : withProgramDescription(check, call);
          if (!applyResult(facts, worded, value)) return refusal(worded);
        } catch (error) {
          return refusal(check, error instanceof Failure ? error.message : "it could not be evaluated");
        } finally {
          if (scope?.needsRegex) onRegexNeeded?.();
        }
      }
      return facts;
    };
    if (!plan.readsDest) return judge(undefined);
    const [first, ...others] = call.dests.map((dest) => foldDestination(dest).replace(/\.$/, ""));
    return others.reduce((facts, dest) => facts.denial ? facts : stricter(facts, judge(dest)), judge(first));
  };
}

function limitsOf(rules: readonly Rule[]): RuleFacts["limits"] {
  return rules.flatMap((rule) => rule.limit ? [{ ...cite(rule), ...rule.limit }] : []);
}

/**
 * Adds a `programs` entry's description to a check's reason. The caller knows only the built-in descriptions of
 * effects, and not the policy's own.
 */
function withProgramDescription(check: Check, { effects = [] }: RuleCall): Check {
  const { rule } = check;
  const own = rule.programs?.find(({ does }) => effects.some((effect) => effect.does.startsWith(does)));
  if (own === undefined) return check;
  const words = describeEffect({ ...own, name: own.effect, targets: [] });
  return { ...check, rule: { ...rule, reason: rule.reason === undefined ? words : `${rule.reason}: ${words}` } };
}

/**
 * Merges the results for the destinations so far, none of them denied, with the result for one more. A denial wins, the
 * reviews are combined, and the higher cost is kept.
 */
function stricter(known: RuleFacts, next: RuleFacts): RuleFacts {
  const total = ({ costs }: RuleFacts): number => costs.reduce((sum, { usd }) => sum + usd, 0);
  const reviews = [
    ...known.reviews,
    ...next.reviews.filter(({ rule }) => !known.reviews.some((it) => it.rule === rule)),
  ];
  return next.denial ? next : { ...known, reviews, costs: (total(next) > total(known) ? next : known).costs };
}

function evaluate(check: Check, compile: Compile, scope: CallScope): unknown {
  return (check.compiled ??= compile(check.source))(scope);
}

/** Adds the cost or review that a rule's value asks for to `facts`. Returns false if the rule denies the call. */
function applyResult(facts: RuleFacts, { rule, kind }: Check, value: unknown): boolean {
  if (kind === "cost") {
    const usd = typeof value === "bigint" ? Number(value) : value;
    if (typeof usd !== "number") throw new Failure("rule_error", "the cost is not a number");
    if (usd < 0 || !Number.isFinite(usd)) throw new Failure("rule_error", "the cost is negative or not finite");
    facts.costs.push({ ...cite(rule), usd });
    return true;
  }
  if (typeof value !== "boolean") throw new Failure("rule_error", "its value is neither true nor false");
  if (kind !== "review") return value === (kind === "require");
  const { by, quorum, deadlineSecs, delegate } = rule;
  const terms = { ...(by ?? quorum ?? deadlineSecs) && { by, quorum, deadlineSecs }, ...delegate && { delegate } };
  if (value) facts.reviews.push({ ...cite(rule), ...terms });
  return true;
}

function refusal({ rule, kind }: Check, cause?: string): RuleFacts {
  const code = kind === "cost" ? "spend_cap" : "purpose_exceeded";
  const reason = cause !== undefined && rule.reason !== undefined ? `${rule.reason} (${cause})` : cause ?? rule.reason;
  return { denial: { ...cite({ id: rule.id, reason }), code }, reviews: [], costs: [], limits: [] };
}

function cite({ id, reason }: Rule): { rule: string; reason?: string } {
  return reason === undefined ? { rule: id } : { rule: id, reason };
}

// The rules of a workflow's state: the policy file's rules, with `run` in scope and with limits for one visit.
import * as v from "valibot";
import { overlap } from "../../host/pattern.ts";
import { suggest } from "../../host/suggest.ts";
import { isObject, type Json, type JsonObject } from "../../seal/json.ts";
import type { StateRuleFacts } from "../decide/state_rules.ts";
import { covers, type Rule, type RuleCall } from "../model/rule.ts";
import { loadExpressions } from "./cel/load_expressions.ts";
import { runReads } from "./cel/run_reads.ts";
import { compileRules } from "./compile_rules.ts";
import { describeMistake, expressionsOf, type Mistake, ruleMistakes, toMistake } from "./parse_policy.ts";
import { RULES_SCHEMA } from "./policy_schema.ts";
import { toRules } from "./stored_agent.ts";

/** Evaluates a state's rules for a call, in a run that has these fields. It never throws. */
export type StateJudge = (call: RuleCall, fields: Readonly<JsonObject>) => StateRuleFacts;

/** A state's rules, ready to compile. `needs` lists what each rule depends on, in the order of the definition. */
export interface StateRules {
  rules: Rule[];
  needs: { id: string; fields: string[]; limitsVisit: boolean }[];
  mistakes: Mistake[];
}

/** The period of a limit that has no `per`. */
const ONE_VISIT = Infinity;
const MAX_QUOTED_CHARS = 200;

/** Checks the `rules` of a state that grants `tools`. A mistake's path starts inside the list. */
export async function readStateRules(written: Json, tools: readonly string[]): Promise<StateRules> {
  const refuse = (mistakes: Mistake[]): StateRules => {
    const described = mistakes.map(({ path, what }) => ({ path, what: describeMistake(["rules", ...path], what) }));
    return { rules: [], needs: [], mistakes: described };
  };
  // The policy file's schema requires a period, so a limit for one visit gets a placeholder period while it is checked.
  const timed = Array.isArray(written)
    ? written.map((rule) => limitsVisit(rule) ? { ...rule, limit: { ...rule.limit, per: "1s" } } : rule)
    : written;
  const parsed = v.safeParse(RULES_SCHEMA, timed, { abortPipeEarly: true });
  if (!parsed.success) return refuse(parsed.issues.map(toMistake));
  const entries = parsed.output;
  const language = await loadExpressions(entries.flatMap(expressionsOf));
  const mistakes = [...ruleMistakes(entries, language, "state")];
  for (const [at, rule] of entries.entries()) {
    const stray = rule.tools?.find((pattern) => !tools.some((tool) => overlap(tool, pattern)));
    if (stray === undefined) continue;
    mistakes.push({ path: [at, "tools"], what: `names '${stray}', which the state lacks${suggest(stray, tools)}` });
  }
  if (mistakes.length > 0) return refuse(mistakes);

  const needs = entries.map((rule, at) => ({
    id: rule.id,
    fields: [...new Set(expressionsOf(rule).flatMap((source) => [...runReads(language, source).fields]))],
    limitsVisit: Array.isArray(written) && limitsVisit(written[at]),
  }));
  const visitIds = new Set(needs.filter((need) => need.limitsVisit).map(({ id }) => id));
  const rules = toRules(entries).map((rule) =>
    rule.limit && visitIds.has(rule.id) ? { ...rule, limit: { ...rule.limit, perSecs: ONE_VISIT } } : rule
  );
  return { rules, needs, mistakes };
}

/**
 * Compiles a state's rules. Another program may have stored them unchecked; if they are invalid, they deny every call.
 */
export async function compileStateRules(written: Json): Promise<StateJudge> {
  const { rules, needs, mistakes: [mistake] } = await readStateRules(written, ["*"]);
  if (mistake !== undefined) {
    const reason = `the rules of the run's state are invalid: ${mistake.what}`;
    const denial = { rule: "gate:state_rules", code: "purpose_exceeded", reason } as const;
    return () => ({ denial, reviews: [], costs: [], limits: [], reads: [], visitLimits: [] });
  }
  const judge = await compileRules(rules);
  const byId = new Map(rules.map((rule) => [rule.id, rule]));
  const readers = needs.flatMap(({ id, fields }) => {
    const rule = byId.get(id);
    return rule && fields.length > 0 ? [{ rule, fields }] : [];
  });
  return (call, fields) => {
    const reads: string[] = [];
    for (const reader of readers) if (covers(reader.rule, call.tool)) reads.push(...reader.fields);
    // Only the fields in `reads` are in scope, because the gate checks who vouched for those and no others.
    const run: JsonObject = {};
    for (const name of reads) if (Object.hasOwn(fields, name)) run[name] = fields[name];
    const { denial, limits, ...facts } = judge({ ...call, run });
    return {
      ...facts,
      denial: denial && { ...denial, reason: denial.reason ?? explain(byId.get(denial.rule)) },
      limits: limits.filter(({ perSecs }) => perSecs !== ONE_VISIT),
      visitLimits: limits.filter(({ perSecs }) => perSecs === ONE_VISIT),
      reads,
    };
  };
}

function limitsVisit(rule: Json | undefined): rule is JsonObject & { limit: JsonObject } {
  return isObject(rule) && isObject(rule.limit) && rule.limit.per === undefined;
}

/**
 * Builds a denial's reason from the rule's expression. An agent can read its run's fields, so the rule's own text tells
 * it how to fix a call.
 */
function explain(rule: Rule | undefined): string | undefined {
  const parts = [rule?.require && `requires ${rule.require}`, rule?.deny && `forbids ${rule.deny}`];
  const text = parts.filter(Boolean).join(" and ");
  return text.length > MAX_QUOTED_CHARS ? undefined : `the run's state ${text}`;
}

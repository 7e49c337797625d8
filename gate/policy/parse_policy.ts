import * as v from "valibot";
import { Failure } from "../../host/failure.ts";
import { matches, overlap } from "../../host/pattern.ts";
import { readInput } from "../../host/read_input.ts";
import { suggest } from "../../host/suggest.ts";
import { isObject } from "../../seal/json.ts";
import { type JsoncDocument, type JsonPath, parseJsonc } from "../../seal/jsonc.ts";
import type { WorkflowPin } from "../controls/workflow_pins.ts";
import type { RunFacts } from "../decide/bound_run.ts";
import { KNOWN_TOOLS } from "../effects/tool_use.ts";
import { approverMistakes } from "./approver_mistakes.ts";
import { checkExpression } from "./cel/check_expression.ts";
import { type Language, loadExpressions } from "./cel/load_expressions.ts";
import { runReads } from "./cel/run_reads.ts";
import { EXPRESSION_KINDS } from "./compile_rules.ts";
import {
  type AgentEntry,
  POLICY_SCHEMA,
  POLICY_VERSION,
  type PolicyFile,
  type PolicyTest,
  type RuleEntry,
} from "./policy_schema.ts";

/** Room for tens of thousands of rules. */
const MAX_POLICY_BYTES = 8 << 20;
const MAX_MISTAKES_SHOWN = 20;

/** A valid policy file, with a function that finds the line and column of a key. */
export interface ParsedPolicy {
  file: PolicyFile;
  locate: JsoncDocument["locate"];
  /** The workflows that it names, once they have been looked up. */
  workflows?: ReadonlyMap<string, FoundWorkflow>;
}

/** A workflow that a policy names. */
export interface FoundWorkflow {
  /** What applying the policy pins. */
  pin: Pick<WorkflowPin, "definition" | "log" | "host" | "logDir" | "signers">;
  /** Builds a fake run, for a policy test. It throws a `Failure` for a state or a field that the workflow lacks. */
  suppose(run: NonNullable<PolicyTest["run"]>): RunFacts;
}

/** Something wrong in a policy file, and where. `what` completes a sentence about the key at `path`. */
export interface Mistake {
  path: JsonPath;
  what: string;
}

/** Reads a policy file, and checks it as {@link parsePolicy} does. */
export function readPolicy(path: string): Promise<ParsedPolicy> {
  return parsePolicy(readInput(path, MAX_POLICY_BYTES), path);
}

/**
 * Checks the text of a policy file: its syntax, its shape, its expressions and its references.
 * @throws {Failure} `bad_request`, with a line for each mistake that starts with its file, line and column.
 */
export async function parsePolicy(text: string, fileName: string): Promise<ParsedPolicy> {
  const { value, locate } = parseJsonc(text, fileName);
  if (isObject(value) && typeof value.version === "number" && value.version > POLICY_VERSION) {
    const what = `is ${value.version}, but this program reads policy files up to version ${POLICY_VERSION}; upgrade it`;
    throw refuse([{ path: ["version"], what }], locate);
  }
  const result = v.safeParse(POLICY_SCHEMA, value, { abortPipeEarly: true });
  if (!result.success) throw refuse(result.issues.map(toMistake), locate);

  const file = result.output;
  const agents = Object.entries(file.agents);
  const language = await loadExpressions(
    agents.flatMap((
      [, { rules = [], workflows = [] }],
    ) => [...rules.flatMap(expressionsOf), ...workflows.map(({ run }) => run)]),
  );
  const mistakes = [
    ...agents.flatMap(([id, { rules = [], workflows = [] }]) => [
      ...under(["agents", id, "rules"], ruleMistakes(rules, language, "policy")),
      ...under(["agents", id, "workflows"], workflowMistakes(workflows, language)),
    ]),
    ...parentMistakes(new Map(agents)),
    ...await approverMistakes(file),
    ...testMistakes(file),
  ];
  if (mistakes.length > 0) throw refuse(mistakes, locate);
  return { file, locate };
}

/** The expressions of a rule. */
export function expressionsOf(rule: RuleEntry): string[] {
  return EXPRESSION_KINDS.map((kind) => rule[kind]).filter((source) => typeof source === "string");
}

function under(base: JsonPath, mistakes: Iterable<Mistake>): Mistake[] {
  return Array.from(mistakes, ({ path, what }) => ({ path: [...base, ...path], what }));
}

/** Converts a Valibot issue to a {@link Mistake}. */
export function toMistake({ path, message }: v.BaseIssue<unknown>): Mistake {
  return { path: path?.map(({ key }) => typeof key === "number" ? key : String(key)) ?? [], what: message };
}

/**
 * Finds the mistakes in a list of rules, in a policy file or in a workflow's state. Their paths start inside the list.
 */
export function* ruleMistakes(
  rules: readonly RuleEntry[],
  language: Language,
  place: "policy" | "state",
): Generator<Mistake> {
  const ids = new Set<string>();
  for (const [index, rule] of rules.entries()) {
    const path = [index];
    if (ids.has(rule.id)) yield { path: [...path, "id"], what: `repeats '${rule.id}'; give each rule its own id` };
    ids.add(rule.id);
    if (rule.limit === undefined && EXPRESSION_KINDS.every((kind) => rule[kind] === undefined)) {
      yield { path, what: "does nothing; give it one of require, deny, review, cost and limit" };
    }
    yield* effectMistakes(rule, path, place);
    for (const kind of EXPRESSION_KINDS) {
      const what = rule[kind] === undefined
        ? undefined
        : checkExpression(language, kind, rule[kind]) ?? checkRunUse(language, rule[kind], place);
      if (what !== undefined) yield { path: [...path, kind], what };
    }
  }
}

function* effectMistakes(rule: RuleEntry, path: JsonPath, place: "policy" | "state"): Generator<Mistake> {
  const { effects, programs, tools } = rule;
  if (effects !== undefined && tools?.every((pattern) => !KNOWN_TOOLS.some((tool) => matches(pattern, tool)))) {
    yield {
      path: [...path, "tools"],
      what: "has no shell or file tool of a coding agent, and only those have effects",
    };
  }
  for (const key of place === "state" ? ["programs", "delegate"] as const : []) {
    if (rule[key] !== undefined) yield { path: [...path, key], what: "belongs in the policy file" };
  }
  for (const [index, { effect }] of programs?.entries() ?? []) {
    if (effects?.includes(effect)) continue;
    yield { path: [...path, "programs", index, "effect"], what: `is '${effect}', which is not in the rule's effects` };
  }
}

function checkRunUse(language: Language, source: string, place: "policy" | "state"): string | undefined {
  const { fields, isOpaque, isRebound } = runReads(language, source);
  if (place === "state") return isOpaque ? "must name each field that it reads, as in run.digest" : undefined;
  const readsRun = (isOpaque || fields.size > 0) && !isRebound;
  return readsRun ? "reads run, which only the rules of a workflow's state have" : undefined;
}

function* workflowMistakes(workflows: NonNullable<AgentEntry["workflows"]>, language: Language): Generator<Mistake> {
  for (const [index, { tools, run }] of workflows.entries()) {
    const what = checkExpression(language, "run", run) ?? checkRunUse(language, run, "policy");
    if (what !== undefined) yield { path: [index, "run"], what };
    const earlier = workflows.slice(0, index).find((other) =>
      other.tools.some((one) => tools.some((tool) => overlap(one, tool)))
    );
    if (earlier === undefined) continue;
    yield {
      path: [index, "tools"],
      what: `overlaps the tools of workflow '${earlier.name}'; give each tool one entry`,
    };
  }
}

function* parentMistakes(agents: Map<string, AgentEntry>): Generator<Mistake> {
  const walked = new Set<string>();
  for (const [id, { parent }] of agents) {
    if (parent !== undefined && !agents.has(parent)) {
      const what = `is '${parent}', which is not an agent of this file${suggest(parent, agents.keys())}`;
      yield { path: ["agents", id, "parent"], what };
    }
    const line: string[] = [];
    let at: string | undefined = id;
    for (; at !== undefined && !walked.has(at); at = agents.get(at)?.parent) {
      walked.add(at);
      line.push(at);
    }
    if (at !== undefined && line.includes(at)) {
      yield { path: ["agents", at, "parent"], what: `makes '${at}' its own ancestor; one agent must be the root` };
    }
  }
}

/**
 * Finds tests that name an unknown agent. A test of a misspelled agent would be denied, and so pass, whatever the rules
 * say.
 */
function* testMistakes({ agents, tests = [] }: PolicyFile): Generator<Mistake> {
  for (const [index, { agent, expect }] of tests.entries()) {
    if (expect === "no_lease" || Object.hasOwn(agents, agent)) continue;
    const what = `is '${agent}', which is not an agent of this file${suggest(agent, Object.keys(agents))}`;
    yield { path: ["tests", index, "agent"], what };
  }
}

function refuse(mistakes: Mistake[], locate: JsoncDocument["locate"]): Failure {
  const lines = mistakes.slice(0, MAX_MISTAKES_SHOWN).map(({ path, what }) =>
    `${locate(path)}: ${describeMistake(path, what)}`
  );
  if (mistakes.length > lines.length) lines.push(`and ${mistakes.length - lines.length} more`);
  return new Failure("bad_request", lines.join("\n"));
}

/** Formats a mistake as a sentence that starts with the name of its key. */
export function describeMistake(path: JsonPath, what: string): string {
  return `${subject(path)} ${what}`;
}

function subject(path: JsonPath): string {
  const last = path.at(-1);
  if (last === undefined) return "the file";
  return typeof last === "number" ? `item ${last + 1} of '${path.at(-2)}'` : `'${last}'`;
}

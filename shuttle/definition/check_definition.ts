import { parseDurationSecs } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { suggest } from "../../host/suggest.ts";
import { isObject, type Json } from "../../seal/json.ts";
import type { JsonPath } from "../../seal/jsonc.ts";
import { type NameKind, nameProblem, quotedList } from "../model/names.ts";
import type { DefineRecord } from "../model/record.ts";
import { checkValue } from "../model/record_value.ts";
import type { ReadRules } from "../model/rule_needs.ts";
import { definitionSeal } from "../model/seal_record.ts";
import { statesOf, toWorkflow, type Workflow } from "../model/workflow.ts";
import { approvalProblem } from "./approval_problem.ts";
import { checkFieldLists, checkFields, checkStateRules } from "./check_fields.ts";
import { checkKeys } from "./check_keys.ts";

/** A definition as it was written. `locate` returns the file, line and column of a part. */
export interface DefinitionSource {
  value: Json;
  locate?(path: JsonPath): string;
}

type Say = (path: JsonPath, what: string) => void;
type Refuse = (path: JsonPath, what: string) => never;

/**
 * Checks a new definition. Returns it as a record without its time, and warnings about what is legal but looks wrong.
 * @throws {Failure} `bad_definition` at the first error.
 */
export function checkDefinition(source: DefinitionSource): { record: DefineRecord; warnings: string[] } {
  const placed = (path: JsonPath, what: string): string => source.locate ? `${source.locate(path)}: ${what}` : what;
  const refuse: Refuse = (path, what) => {
    throw new Failure("bad_definition", placed(path, what));
  };
  const { value } = source;
  if (!isObject(value)) return refuse([], "a definition is a JSON object");
  const { name, initial, terminal, transitions } = value;
  if (!isText(name)) return refuse(["name"], "definition needs a 'name'");
  const title = `definition '${name}'`;
  if (!isText(initial)) return refuse(["initial"], `${title} needs an 'initial' state`);
  if (!isFilled(terminal)) return refuse(["terminal"], `${title} needs a non-empty 'terminal' list`);
  if (!isFilled(transitions)) return refuse(["transitions"], `${title} needs a non-empty 'transitions' list`);

  const breach: Refuse = (path, what) => refuse(path, `${title}: ${what}`);
  checkNameAt(["name"], ["workflow", name], breach);
  checkNameAt(["initial"], ["state", initial], breach);
  terminal.forEach((state, at) => checkNameAt(["terminal", at], ["state", state], breach));
  transitions.forEach((edge, at) => checkTransition(edge, ["transitions", at], breach));
  checkValue(title, value);
  // A record that was copied out of a log includes its seal, which is valid only there, so drop it.
  const { seal, ...fields } = value;
  if (seal !== undefined && !definitionSeal(value)) {
    breach(["seal"], "'seal' is where the operator signs; use 'x-seal'");
  }
  const warnings: string[] = [];
  const warn: Say = (path, what) => warnings.push(placed(path, `warning: ${what}`));
  checkKeys(fields, { breach, warn });
  const record: DefineRecord = { ...fields, type: "define", name };
  const workflow = toWorkflow(record);
  checkSpellings(workflow, breach);
  checkEdges(workflow, breach);
  checkStates(workflow, breach);
  checkFields(workflow, breach);
  warnOfShape(workflow, warn);
  return { record, warnings };
}

/**
 * Checks the rules of a definition that `checkDefinition` has passed.
 * @throws {Failure} `bad_definition` at the first error.
 */
export function checkRulesOf(record: DefineRecord, source: DefinitionSource, readRules: ReadRules): Promise<void> {
  return checkStateRules(toWorkflow(record), readRules, (path, what) => {
    const place = source.locate ? `${source.locate(path)}: ` : "";
    throw new Failure("bad_definition", `${place}definition '${record.name}': ${what}`);
  });
}

function isText(value: unknown): value is string {
  return typeof value === "string" && value !== "";
}

function isFilled(value: unknown): value is Json[] {
  return Array.isArray(value) && value.length > 0;
}

function isGiven(value: unknown): boolean {
  return value !== undefined && value !== null;
}

function checkNameAt(path: JsonPath, [kind, name]: [NameKind, Json | undefined], breach: Refuse): void {
  const problem = typeof name === "string" ? nameProblem(kind, name) : `a ${kind} name must be a string`;
  if (problem !== undefined) breach(path, problem);
}

function checkTransition(edge: Json, path: JsonPath, breach: Refuse): void {
  if (!isObject(edge) || ![edge.step, edge.from, edge.to].every(isGiven)) {
    return breach(path, "every transition needs step/from/to");
  }
  const { step, seed, after, approval } = edge;
  const need = (key: string, isMet: boolean, what: string): void => {
    if (isGiven(edge[key]) && !isMet) breach([...path, key], `step '${step}' ${what}`);
  };
  checkNameAt([...path, "step"], ["step", step], breach);
  checkFieldLists(edge, path, breach);
  for (const end of ["from", "to"]) checkNameAt([...path, end], ["state", edge[end]], breach);
  const { title, labels = [] } = isObject(seed) ? seed : {};
  need("seed", isText(title), "seed needs a non-empty 'title'");
  const areLabels = labels === null || (Array.isArray(labels) && labels.every((label) => typeof label === "string"));
  need("seed", areLabels, "seed 'labels' must be a list of strings");
  need("seed", !JSON.stringify(seed ?? "").includes("\\u0000"), "seed contains a NUL, which cannot be passed to sd");
  need("on_abandon", isGiven(seed), "declares on_abandon but no seed — only a seed's close can be abandoned");
  need("on_abandon", isText(edge.on_abandon), "on_abandon must name a step");
  const isTexts = (value: unknown): boolean => isText(value) || (isFilled(value) && value.every(isText));
  need("by", isTexts(edge.by), `'by' must list the agents who may take it, such as ["release-*"]`);
  need("not_by", isTexts(edge.not_by), "'not_by' must list the steps whose signers may not take it");
  need("not_by", !isGiven(seed), "cannot have both 'not_by' and a seed: the reconciler signs it, whoever did the work");
  const isDuration = typeof after === "string" && parseDurationSecs(after) !== undefined;
  need("after", isDuration, `'after' must be a duration such as "90s", "15m", "24h" or "7d"`);
  const problem = approvalProblem(approval);
  need("approval", problem === undefined, problem ?? "");
}

/**
 * Refuses two names that differ only in Unicode normalisation. They look the same, so they were meant to be one name.
 */
function checkSpellings({ initial, terminal, edges }: Workflow, breach: Refuse): void {
  const spellings = new Map([initial, ...terminal].map((name) => [name.normalize(), name]));
  edges.forEach((edge, at) => {
    for (const key of ["step", "from", "to"] as const) {
      const name = edge[key];
      if ((spellings.get(name.normalize()) ?? name) !== name) {
        breach(
          ["transitions", at, key],
          `'${name}' is also written with its accents encoded another way; type it again`,
        );
      }
      spellings.set(name.normalize(), name);
    }
  });
}

function checkEdges({ edges, terminal, edgesFrom }: Workflow, breach: Refuse): void {
  const steps = new Set(edges.map(({ step }) => step));
  const pairs = new Set(edges.map(({ step, from }) => `${step}|${from}`));
  const seen = new Set<string>();
  edges.forEach(({ step, from, onAbandon, notBy = [] }, at) => {
    const path = ["transitions", at];
    if (seen.has(`${step}|${from}`)) {
      breach(path, `two transitions share step '${step}' from state '${from}' — the engine never tiebreaks silently`);
    }
    seen.add(`${step}|${from}`);
    if (terminal.has(from)) {
      breach(path, `transition '${step}' leaves terminal state '${from}' — a terminal a run can leave is not terminal`);
    }
    if (onAbandon === step || (onAbandon !== undefined && !pairs.has(`${onAbandon}|${from}`))) {
      const legal = quotedList((edgesFrom.get(from) ?? []).map((edge) => edge.step).filter((other) => other !== step));
      const what = `step '${step}' on_abandon '${onAbandon}' is not another step legal from '${from}'. Legal: ${legal}`;
      breach([...path, "on_abandon"], what);
    }
    const unknown = notBy.find((other) => !steps.has(other));
    if (unknown === undefined) return;
    breach([...path, "not_by"], `step '${step}' not_by '${unknown}' is not one of its steps${suggest(unknown, steps)}`);
  });
}

function checkStates(workflow: Workflow, breach: Refuse): void {
  const { states } = workflow.record;
  // shuttle ignores the key, and people use a list there to document their states.
  if (!isGiven(states) || (Array.isArray(states) && states.every(isText))) return;
  if (!isObject(states)) return breach(["states"], `'states' must map states to tools: {"open": {"tools": ["read"]}}`);
  const known = statesOf(workflow);
  for (const [state, grant] of Object.entries(states)) {
    if (!known.has(state)) breach(["states", state], `'${state}' is not one of its states${suggest(state, known)}`);
    if (isObject(grant) && Array.isArray(grant.tools) && grant.tools.every(isText)) continue;
    breach(["states", state], `state '${state}' needs a 'tools' list, which may be empty`);
  }
}

function warnOfShape(workflow: Workflow, warn: Say): void {
  const { initial, terminal, edges, edgesFrom } = workflow;
  const edgesTo = Map.groupBy(edges, ({ to }) => to);
  const reachable = new Set([initial]);
  for (const state of reachable) for (const { to } of edgesFrom.get(state) ?? []) reachable.add(to);
  const canFinish = new Set(terminal);
  for (const state of canFinish) for (const { from } of edgesTo.get(state) ?? []) canFinish.add(from);

  const places = new Map<string, JsonPath>([[initial, ["initial"]]]);
  [...terminal].forEach((state, at) => places.set(state, ["terminal", at]));
  edges.forEach((edge, at) => {
    for (const end of ["from", "to"] as const) {
      if (!places.has(edge[end])) places.set(edge[end], ["transitions", at, end]);
    }
    if (edge.seed?.labels.some((label) => label.includes(","))) {
      warn(["transitions", at, "seed", "labels"], "sd splits a label at each comma");
    }
  });
  const faults = [...places].filter(([state]) => !reachable.has(state) || !canFinish.has(state));
  for (const [state, path] of faults.slice(0, MAX_STATE_WARNINGS)) {
    const what = reachable.has(state)
      ? "is a dead end: no terminal state can be reached from it"
      : `is unreachable from '${initial}'`;
    warn(path, `state '${state}' ${what}`);
  }
  if (faults.length > MAX_STATE_WARNINGS) {
    warn([], `${faults.length - MAX_STATE_WARNINGS} more states are unreachable or dead ends`);
  }
}

const MAX_STATE_WARNINGS = 50;

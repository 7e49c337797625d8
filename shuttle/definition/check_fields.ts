// Checks a definition's use of fields: how steps set them, and that no rule can read a value that nobody has checked.
import { suggest } from "../../host/suggest.ts";
import type { Json, JsonObject } from "../../seal/json.ts";
import type { JsonPath } from "../../seal/jsonc.ts";
import type { ReadRules } from "../model/rule_needs.ts";
import { type Edge, findEdge, isRestricted, type Workflow } from "../model/workflow.ts";

type Refuse = (path: JsonPath, what: string) => never;

/** What is known of a field's value at some point on a path through a workflow. */
type FieldStatus = "unset" | "unchecked" | "checked";

const FIELD_NAME = /^[A-Za-z][A-Za-z0-9_]{0,63}$/;
const MAX_FIELDS = 256;
const MAX_SHOWN_STEPS = 20;

/** Checks the `sets` and `confirms` of one transition, as it was written. */
export function checkFieldLists(edge: JsonObject, path: JsonPath, refuse: Refuse): void {
  const seen = new Set<Json>();
  for (const key of ["sets", "confirms"]) {
    const names = edge[key] ?? undefined;
    if (names === undefined) continue;
    const fail = (what: string): never => refuse([...path, key], `step '${edge.step}' ${what}`);
    const list = Array.isArray(names) ? names : [names];
    if (list.length === 0) fail(`'${key}' must list fields, such as ["digest"]`);
    for (const name of list) {
      if (typeof name !== "string" || !FIELD_NAME.test(name)) {
        fail(`${key} ${JSON.stringify(name)}, but a field's name is a letter and then up to 63 letters, digits or _`);
      }
      if (seen.has(name)) fail(`names '${name}' twice in 'sets' and 'confirms'`);
      seen.add(name);
    }
  }
}

/** Checks that each step with fields can be taken. */
export function checkFields(workflow: Workflow, refuse: Refuse): void {
  const { edges, fieldNames } = workflow;
  if (fieldNames.size > MAX_FIELDS) refuse(["transitions"], `it sets more than the limit of ${MAX_FIELDS} fields`);
  const abandons = new Set(edges.map(({ from, onAbandon }) => onAbandon && findEdge(workflow, from, onAbandon)));
  for (const [at, edge] of edges.entries()) {
    if (!(edge.sets ?? edge.confirms)) continue;
    const path = ["transitions", at, edge.sets ? "sets" : "confirms"];
    if (edge.seed || edge.after || abandons.has(edge)) {
      refuse(path, `step '${edge.step}' cannot set or confirm a field: \`reconcile\` takes it, with no data`);
    }
    const unknown = edge.confirms?.find((name) => !fieldNames.has(name));
    if (unknown === undefined) continue;
    const what = `step '${edge.step}' confirms '${unknown}', which no step sets${suggest(unknown, fieldNames)}`;
    refuse(["transitions", at, "confirms"], what);
  }
}

/** Checks each state's rules, and every path by which a run can come to them. */
export async function checkStateRules(workflow: Workflow, readRules: ReadRules, refuse: Refuse): Promise<void> {
  const { fieldNames } = workflow;
  const openPaths = pathsThrough(workflow, (status, edge) => isChecking(edge) ? "checked" : status);
  const fieldPaths = new Map<string, ReturnType<typeof pathsThrough>>();
  for (const [state, rules] of workflow.rules) {
    const base = ["states", state, "rules"];
    const { needs, mistakes } = await readRules(rules, workflow.tools.get(state) ?? []);
    for (const { path, what } of mistakes) refuse([...base, ...path], `in the rules of state '${state}', ${what}`);
    for (const [at, { id, fields, limitsVisit }] of needs.entries()) {
      const fail = (what: string): never => refuse([...base, at], `rule '${id}' of state '${state}' ${what}`);
      for (const field of fields) {
        if (!fieldNames.has(field)) fail(`reads run.${field}, which no step sets${suggest(field, fieldNames)}`);
        const pathTo = fieldPaths.getOrInsertComputed(field, () => pathsThrough(workflow, followField(field)));
        const [unset, unchecked] = [pathTo(state, "unset"), pathTo(state, "unchecked")];
        if (unset !== undefined) fail(`reads run.${field}, which has no value on the path ${unset}`);
        if (unchecked === undefined) continue;
        fail(
          `reads run.${field}, which nobody has vouched for on the path ${unchecked}. After the step that sets it, ` +
            `add a step with 'approval', or one with 'by' that confirms it`,
        );
      }
      const open = limitsVisit ? openPaths(state, "unset") : undefined;
      if (open === undefined) continue;
      fail(
        `limits the calls of one visit, but anyone can start another run and take the path ${open}. ` +
          `Give one of its steps 'by' or 'approval', or give the limit a 'per'`,
      );
    }
  }
}

function isChecking(edge: Edge): boolean {
  return edge.approval || isRestricted(edge);
}

function followField(field: string): (status: FieldStatus, edge: Edge) => FieldStatus {
  return (status, { sets, confirms, by, approval }) => {
    const isSet = sets?.includes(field);
    if (status === "unset" && !isSet) return status;
    if (approval || (by !== undefined && (isSet || confirms?.includes(field)))) return "checked";
    return isSet ? "unchecked" : status;
  };
}

/**
 * Searches a workflow breadth first. Returns a function that describes a shortest path that reaches a state with a
 * given status, if there is one.
 */
function pathsThrough(
  { initial, edgesFrom }: Workflow,
  follow: (status: FieldStatus, edge: Edge) => FieldStatus,
): (state: string, status: FieldStatus) => string | undefined {
  type Place = { state: string; status: FieldStatus; via?: { edge: Edge; from: Place } };
  const places = new Map<string, Place>([[`unset ${initial}`, { state: initial, status: "unset" }]]);
  for (const from of places.values()) {
    for (const edge of edgesFrom.get(from.state) ?? []) {
      const status = follow(from.status, edge);
      places.getOrInsert(`${status} ${edge.to}`, { state: edge.to, status, via: { edge, from } });
    }
  }
  return (state, status) => {
    const end = places.get(`${status} ${state}`);
    const steps: string[] = [];
    for (let via = end?.via; via !== undefined; via = via.from.via) steps.push(`-[${via.edge.step}]-> ${via.edge.to}`);
    const shown = steps.length > MAX_SHOWN_STEPS ? [...steps.slice(0, MAX_SHOWN_STEPS), "..."] : steps;
    return end && [initial, ...shown.reverse()].join(" ");
  };
}

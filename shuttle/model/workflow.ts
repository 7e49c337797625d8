import { parseDurationSecs } from "../../host/clock.ts";
import { isObject, type Json, type JsonObject } from "../../seal/json.ts";
import { usesHeddleKeys } from "./definition_keys.ts";
import type { DefineRecord } from "./record.ts";
import { recordHash } from "./seal_record.ts";

/** One declared transition. */
export interface Edge {
  step: string;
  from: string;
  to: string;
  seed?: { title: string; labels: string[] };
  onAbandon?: string;
  /** Patterns of the agents who may take it; anyone may when absent. */
  by?: string[];
  /** Steps whose signers in this run may not take it. */
  notBy?: string[];
  /** The fields that it takes from its data. */
  sets?: string[];
  /** The fields that its data must repeat. */
  confirms?: string[];
  after?: { text: string; secs: number };
  approval: boolean;
  /** Who must approve it, if `approval` specifies that. */
  approvers?: { by?: string[]; quorum?: number };
}

/** One version of a workflow, ready to run. */
export interface Workflow {
  name: string;
  /** The hash of `record`, by which seals refer to this version. */
  digest: string;
  record: DefineRecord;
  initial: string;
  terminal: ReadonlySet<string>;
  edges: readonly Edge[];
  /** The edges that leave each state, in the order of the definition. */
  edgesFrom: ReadonlyMap<string, readonly Edge[]>;
  /** The tools that a bound agent may call in each state. */
  tools: ReadonlyMap<string, readonly string[]>;
  /** The `rules` of each state that has any, as they were written. The gate reads them. */
  rules: ReadonlyMap<string, Json>;
  /** The fields that its steps set. */
  fieldNames: ReadonlySet<string>;
  /** Whether it uses `states` or `approval`, so that its runs move only through a gate. */
  gated: boolean;
  /** Whether it uses none of Heddle's keys. */
  isPlain: boolean;
  hasWaits: boolean;
}

/**
 * Converts a stored definition. It accepts whatever another program may have stored; `checkDefinition` checks new ones.
 */
export function toWorkflow(record: DefineRecord): Workflow {
  const edges = listOf(record.transitions).filter(isObject).map(toEdge);
  const tools = new Map<string, string[]>();
  const rules = new Map<string, Json>();
  for (const [state, grant] of Object.entries(isObject(record.states) ? record.states : {})) {
    if (isObject(grant) && grant.tools !== undefined) tools.set(state, texts(grant.tools));
    if (isObject(grant) && listOf(grant.rules).length > 0) rules.set(state, grant.rules ?? null);
  }
  return {
    name: record.name,
    digest: recordHash(record, null),
    record,
    initial: textOf(record.initial),
    terminal: new Set(texts(record.terminal)),
    edges,
    edgesFrom: Map.groupBy(edges, (edge) => edge.from),
    tools,
    rules,
    fieldNames: new Set(edges.flatMap((edge) => edge.sets ?? [])),
    isPlain: !usesHeddleKeys(record),
    hasWaits: edges.some((edge) => edge.after),
    gated: tools.size > 0 || edges.some((edge) => edge.approval),
  };
}

function toEdge({ step, from, to, seed, on_abandon, sets, confirms, by, not_by, after, approval }: JsonObject): Edge {
  const edge: Edge = { step: textOf(step), from: textOf(from), to: textOf(to), approval: approval === true };
  const secs = parseDurationSecs(textOf(after));
  if (isObject(seed)) edge.seed = { title: textOf(seed.title), labels: texts(seed.labels) };
  if (typeof on_abandon === "string") edge.onAbandon = on_abandon;
  if (by !== undefined && by !== null) edge.by = texts(by);
  if (not_by !== undefined && not_by !== null) edge.notBy = texts(not_by);
  if (listOf(sets).length > 0) edge.sets = texts(sets);
  if (listOf(confirms).length > 0) edge.confirms = texts(confirms);
  if (isObject(approval)) Object.assign(edge, { approval: true, approvers: toApprovers(approval) });
  if (secs !== undefined) edge.after = { text: textOf(after), secs };
  return edge;
}

/** Reads `by` and `quorum`. A quorum that is not an integer becomes one that can never be met. */
function toApprovers({ by = null, quorum = null }: JsonObject): Edge["approvers"] {
  const count = typeof quorum === "number" && Number.isSafeInteger(quorum) ? quorum : Number.MAX_SAFE_INTEGER;
  return { by: by === null ? undefined : texts(by), quorum: quorum === null ? undefined : count };
}

/** The edge by which `step` leaves `state`. */
export function findEdge(workflow: Workflow, state: string, step: string): Edge | undefined {
  return workflow.edgesFrom.get(state)?.find((edge) => edge.step === step);
}

/** Returns whether an edge restricts who may take it. */
export function isRestricted(edge: Edge): boolean {
  return edge.by !== undefined || edge.notBy !== undefined;
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : value === undefined || value === null ? [] : [value];
}

function texts(value: Json | undefined): string[] {
  return listOf(value).map(textOf);
}

function textOf(value: Json | undefined): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? null);
}

/** Returns every state that a workflow names, starting with the initial one. */
export function statesOf({ initial, terminal, edges }: Workflow): Set<string> {
  return new Set([initial, ...edges.flatMap(({ from, to }) => [from, to]), ...terminal]);
}

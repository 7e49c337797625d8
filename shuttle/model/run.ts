// The state machine. Writers and readers alike put each record through `ruleBreach`, then `applyRecord`.
import { matches } from "../../host/pattern.ts";
import type { JsonObject } from "../../seal/json.ts";
import { dataBreach, type Fields, fieldsAfter, NO_FIELDS } from "./fields.ts";
import { quotedList } from "./names.ts";
import { isRunRecord, type RunRecord, type Seal, type StartRecord, type TransitionRecord } from "./record.ts";
import { windowOf } from "./times.ts";
import { earlyBreach, isTimed, noteWaits, timeBreach, type Waits } from "./waits.ts";
import { type Edge, findEdge, isRestricted, type Workflow } from "./workflow.ts";

/** The first thing wrong with a run. `seq` is absent when the fault is a record that is missing. */
export interface Damage {
  seq?: number;
  reason: string;
}

/** A run's state after its records have been applied. If `damage` is set, the state cannot be trusted. */
export interface Run {
  id: string;
  /** The version that it follows; absent only when it is damaged. */
  workflow?: Workflow;
  start?: StartRecord;
  /** The hash of `start`, which distinguishes this run from any other with the same id. */
  startHash?: string;
  window?: string;
  state: string;
  fields: Fields;
  /** When it came into `state` from another one. */
  enteredAt: string;
  /** The time of its last record. */
  lastAt: string;
  waits: Waits;
  transitions: number;
  /** The number of its records, and the hash of the last. */
  records: number;
  head: string | null;
  unsealed: number;
  /** The number of records whose signer could not be checked against a known key. */
  unchecked: number;
  cancelled?: { agent: string; at: string; reason: string };
  damage?: Damage;
  /** How often it has come into each state. */
  visits: Map<string, number>;
  /** For each step, the agents and keys that have taken it. */
  taken: Map<string, { agents: Set<string>; keys: Set<string> }>;
  /**
   * Each of its records, for the gate to check against the history that it has stored. Empty unless the workflow is
   * gated.
   */
  trail: TrailEntry[];
}

/** One record in a run's chain, and the state and fields that it left the run with. */
export interface TrailEntry {
  hash: string;
  state: string;
  fields: Fields;
  /** Set for a step that restricts who takes it, needs a person's approval, or sets a field. */
  guarded?: { record: TransitionRecord; edge: Edge };
}

/** A run before its first record. */
export function emptyRun(id: string, workflow: Workflow | undefined): Run {
  const counts = { transitions: 0, records: 0, unsealed: 0, unchecked: 0 };
  return {
    id,
    workflow,
    state: "",
    fields: NO_FIELDS,
    enteredAt: "",
    lastAt: "",
    waits: { entered: "", looped: new Map() },
    head: null,
    ...counts,
    visits: new Map(),
    taken: new Map(),
    trail: [],
  };
}

/** Whether a run has ended, in a terminal state or by `cancel`. A damaged run ends only by `cancel`. */
export function isFinished(run: Run): boolean {
  return run.cancelled !== undefined || (run.damage === undefined && run.workflow?.terminal.has(run.state) === true);
}

/** The steps that can be taken now. */
export function nextEdges(run: Run): readonly Edge[] {
  return run.damage !== undefined || isFinished(run) ? [] : run.workflow?.edgesFrom.get(run.state) ?? [];
}

/** Returns why nobody can take `step` now, or `undefined` if it is legal. */
export function stepBreach(run: Run, step: string): string | undefined {
  if (run.cancelled !== undefined) return "run is terminal ('cancelled'); no step advances a finished run";
  if (isFinished(run)) return `run is terminal ('${run.state}'); no step advances a finished run`;
  if (run.workflow !== undefined && findEdge(run.workflow, run.state, step) !== undefined) return undefined;
  const legal = quotedList(nextEdges(run).map((edge) => edge.step));
  return `step '${step}' is not legal from state '${run.state}'. Legal here: ${legal}`;
}

/** Returns why this agent, or this key under any name, may not take an edge, or `undefined` if it may. */
export function signerBreach(run: Run, edge: Edge, signer: { agent: string; key?: string }): string | undefined {
  const { agent, key = "" } = signer;
  if (edge.by !== undefined && !edge.by.some((pattern) => matches(pattern, agent))) {
    return `step '${edge.step}' may be taken by ${edge.by.join(", ")}, not by '${agent}'`;
  }
  for (const step of edge.notBy ?? []) {
    const taken = run.taken.get(step);
    const who = taken?.agents.has(agent) ? "who" : taken?.keys.has(key) ? "whose key" : undefined;
    if (who !== undefined) return `step '${edge.step}' may not be taken by '${agent}', ${who} signed '${step}'`;
  }
  return undefined;
}

/** Returns why a record cannot come next in a run that is valid so far, or `undefined` if it can. */
export function ruleBreach(run: Run, record: RunRecord): string | undefined {
  if (record.type === "cancel") return record.seal === undefined ? "a cancel must be sealed" : undefined;
  if (record.type === "transition" && run.start === undefined) return "a transition comes before any start";
  if (run.workflow === undefined) {
    return `the definition of '${record.definition}' that it follows is missing or edited`;
  }
  if (record.seal !== undefined && record.definition !== run.workflow.name) {
    return `it names workflow '${record.definition}', but the run follows '${run.workflow.name}'`;
  }
  return timeBreach(run, record) ??
    (record.type === "start" ? startBreach(run, run.workflow, record) : moveBreach(run, run.workflow, record));
}

function startBreach(run: Run, workflow: Workflow, record: StartRecord): string | undefined {
  if (windowOf(record.at) === undefined) return `its start time '${record.at}' names no month`;
  if (workflow.gated && (record.seal === undefined || typeof record.gate !== "string")) {
    return `workflow '${workflow.name}' uses 'states' or 'approval', and the start seals no gate`;
  }
  // shuttle lets a second start replace a run, so unsealed logs can contain one.
  if (record.seal === undefined) return undefined;
  if (run.start !== undefined) return "the run is started a second time";
  return record.state === workflow.initial ? undefined : `it starts in '${record.state}', not in '${workflow.initial}'`;
}

function moveBreach(run: Run, workflow: Workflow, record: TransitionRecord): string | undefined {
  const { step, from, to, seal } = record;
  if (from !== run.state) return `step '${step}' leaves state '${from}', but the run was in '${run.state}'`;
  const edge = findEdge(workflow, from, step);
  if (edge === undefined || isFinished(run)) return stepBreach(run, step);
  if (to !== edge.to) return `step '${step}' leads to '${edge.to}', not to '${to}'`;
  if (seal === undefined && (isGuarded(edge) || edge.confirms)) return `step '${step}' counts only when sealed`;
  if (seal !== undefined && record.window !== run.window) {
    return `its window is '${record.window}', but the run started in ${run.window}`;
  }
  const early = isTimed(run) ? earlyBreach(run, edge, { at: seal?.at, evidence: record.evidence }) : undefined;
  if (early !== undefined) return early;
  if (edge.approval && typeof record.admission !== "string") return `step '${step}' was taken without its approval`;
  return signerBreach(run, edge, { agent: record.agent, key: seal?.key }) ?? dataBreach(run.fields, edge, record.data);
}

/** Updates a run with a record that `ruleBreach` has accepted. */
export function applyRecord(run: Run, record: RunRecord): void {
  run.lastAt = record.at;
  if (record.type === "cancel") {
    run.cancelled = { agent: record.agent, at: record.at, reason: record.reason };
    run.window ??= record.window;
    return;
  }
  if (run.workflow?.hasWaits) noteWaits(run, record);
  if (record.type === "start") {
    run.start = record;
    run.window = windowOf(record.at);
    run.transitions = 0;
    run.fields = NO_FIELDS;
    run.visits.clear();
    run.taken.clear();
  } else {
    const taken = run.taken.get(record.step) ?? { agents: new Set(), keys: new Set() };
    taken.agents.add(record.agent);
    if (record.seal !== undefined) taken.keys.add(record.seal.key);
    run.taken.set(record.step, taken);
    run.transitions++;
    run.fields = fieldsAfter(run.fields, run.workflow && findEdge(run.workflow, record.from, record.step), record.data);
  }
  const state = record.type === "start" ? run.workflow?.initial ?? "" : record.to;
  if (record.type === "start" || state !== run.state) run.enteredAt = record.at;
  run.state = state;
  run.visits.set(state, (run.visits.get(state) ?? 0) + 1);
}

/** Returns the fields that the seal of the run's next record must have, if it is written at the time `now`. */
export function nextPlace(run: Run, now?: string): Pick<Seal, "position" | "previous" | "definition" | "at"> {
  const place = { position: run.records, previous: run.head, definition: run.workflow?.digest ?? null };
  return run.workflow?.isPlain === false ? { ...place, at: now } : place;
}

/** Adds a record, valid or not, to the run's hash chain. */
export function linkRecord(run: Run, record: JsonObject, hash: string): void {
  if (record === run.start) run.startHash = hash;
  if (record.seal === undefined) run.unsealed++;
  run.records++;
  run.head = hash;
  const { workflow, state, fields } = run;
  if (workflow?.gated) run.trail.push({ hash, state, fields, guarded: guardedStep(workflow, record) });
}

function guardedStep(workflow: Workflow, record: JsonObject): TrailEntry["guarded"] {
  if (!isRunRecord(record) || record.type !== "transition") return undefined;
  const edge = findEdge(workflow, record.from, record.step);
  return edge !== undefined && isGuarded(edge) ? { record, edge } : undefined;
}

function isGuarded(edge: Edge): boolean {
  return isRestricted(edge) || edge.approval || edge.sets !== undefined;
}

/** One line that names a damaged run and what is wrong with it. */
export function describeDamage(id: string, { seq, reason }: Damage): string {
  return `run '${id}' is damaged${seq === undefined ? "" : ` at record ${seq}`}: ${reason}`;
}

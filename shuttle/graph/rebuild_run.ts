// Turns a run's facts in a graph back into records, for `replayRun` to validate.
import type { GraphRun } from "../../quipu/graph.ts";
import { type NodeFacts, type Property, statements } from "../../quipu/vocabulary.ts";
import { asText, type JsonObject } from "../../seal/json.ts";
import { parseLine } from "../log/scan_lines.ts";
import { agentIri, eventIri, runIri, stepIri, workflowIri } from "../model/iris.ts";
import { type Entry, isDefineRecord, isRunRecord, type RunRecord } from "../model/record.ts";
import { parseTimeMs, windowOf } from "../model/times.ts";
import { toWorkflow, type Workflow } from "../model/workflow.ts";
import { eventFacts, startFacts, stateAfter } from "./record_nodes.ts";

/** A placeholder for a start's position in the log, which the graph does not store. */
export const START_SEQ = -1;

/** A run as its records. */
export interface Rebuilt {
  /** Its start, if it has one, and then its events in the order of the log. */
  entries: (Entry & { record: RunRecord })[];
  /** Which records were pieced together from triples, as those from shuttle 0.3 have to be. */
  pieced: "none" | "events" | "start";
  /** Where the triples, which are what other readers see, disagree with the records. */
  mismatches: string[];
}

/** Rebuilds a run. None of its facts is ignored: each is either part of a record or reported as a mismatch. */
export function rebuildRun(
  id: string,
  { facts, events }: GraphRun,
  { namespace, versions }: { namespace: string; versions: readonly Workflow[] },
): Rebuilt {
  const rebuilt: Rebuilt = { entries: [], pieced: "none", mismatches: [] };
  const base = { run: id, definition: after(workflowIri(namespace, ""), facts.runOf) };
  const window = windowOf(facts.createdAt?.[0] ?? "");
  const eventPrefix = eventIri(namespace, id, 0).slice(0, -1);
  for (const [iri, event] of events) {
    const seq = iri.startsWith(eventPrefix)
      ? /^(0|[1-9]\d{0,14})$/.exec(iri.slice(eventPrefix.length))?.[0]
      : undefined;
    const record = event.value ? wholeRecord(event) : { ...base, window, ...pieceEvent(event, namespace, base) };
    if (!event.value) rebuilt.pieced = "events";
    if (seq === undefined) rebuilt.mismatches.push(`${iri} is not named as an event of this run is`);
    else if (!isRunRecord(record) || record.type === "start") rebuilt.mismatches.push(`${iri} is incomplete`);
    else {
      rebuilt.entries.push({ seq: Number(seq), record });
      const workflow = versions.find(({ digest }) => digest === record.seal?.definition);
      compare(rebuilt, iri, { found: event, expected: eventFacts(namespace, record, workflow) });
    }
  }
  rebuilt.entries.sort((left, right) => left.seq - right.seq);

  const iri = runIri(namespace, id);
  const state = rebuilt.entries[0]?.record.from ?? facts.currentState?.[0];
  const start = facts.value ? wholeRecord(facts) : { ...base, type: "start", at: facts.createdAt?.[0], state };
  if (!facts.value) rebuilt.pieced = "start";
  if (!isRunRecord(start) || start.type !== "start") rebuilt.mismatches.push(`${iri} has no start`);
  else {
    rebuilt.entries.unshift({ seq: START_SEQ, record: start });
    // A state that no event leads to is forged, or is all that is left of a dropped event.
    const currentState = [...new Set(rebuilt.entries.map(({ record }) => stateAfter(record)))];
    compare(rebuilt, iri, { found: facts, expected: { ...startFacts(namespace, start), currentState } });
  }
  return rebuilt;
}

/** The versions of a workflow that a window declares, newest first. */
export function declaredVersions({ value = [] }: NodeFacts): Workflow[] {
  const timeMs = ({ record }: Workflow): number => parseTimeMs(asText(record.at)) ?? 0;
  return value.toSorted().map(parseLine).filter(isDefineRecord).map(toWorkflow)
    .sort((left, right) => timeMs(right) - timeMs(left));
}

/**
 * Builds a substitute definition for a run from shuttle 0.3, which exports a workflow's steps but not its edges. It
 * allows any declared step, so that a replay still finds missing and reordered records.
 */
export function impliedVersion({ entries }: Rebuilt, { hasStep }: NodeFacts, namespace: string): Workflow {
  const [start, ...events] = entries.map(({ record }) => record);
  const name = start?.definition ?? "";
  const edges = events.filter(({ step }) => hasStep?.includes(stepIri(namespace, name, String(step))))
    .map(({ step, from, to }) => [JSON.stringify([step, from]), { step, from, to }] as const);
  return toWorkflow({ type: "define", name, initial: start?.state, transitions: [...new Map(edges).values()] });
}

function wholeRecord({ value = [] }: NodeFacts): JsonObject {
  return parseLine(value[0] ?? "");
}

function pieceEvent(event: NodeFacts, namespace: string, run: { definition?: string }): JsonObject {
  return {
    type: "transition",
    step: after(stepIri(namespace, run.definition ?? "", ""), event.atStep),
    from: event.fromState?.[0],
    to: event.toState?.[0],
    at: event.endedAtTime?.[0],
    agent: after(agentIri(namespace, ""), event.performedBy),
    signature: event.signature?.[0],
  };
}

function after(prefix: string, [iri]: string[] = []): string | undefined {
  return iri?.startsWith(prefix) ? iri.slice(prefix.length) : undefined;
}

function compare(
  { mismatches }: Rebuilt,
  iri: string,
  { found, expected }: Record<"found" | "expected", NodeFacts>,
): void {
  if (found.value && found.value.length > 1) mismatches.push(`${iri} holds ${found.value.length} different records`);
  const only = (left: NodeFacts, right: NodeFacts): [Property, string][] =>
    [...statements(left)].filter(([property, value]) => property !== "value" && !right[property]?.includes(value));
  for (const [property, value] of only(expected, found)) mismatches.push(`${iri} lacks ${property} '${value}'`);
  for (const [property, value] of only(found, expected)) {
    // Other programs may add their own types to a subject, as long as they do not make a cancel look like a step.
    if (property === "type" && value !== "TransitionEvent") continue;
    mismatches.push(`${iri} has ${property} '${value}', which no record gives it`);
  }
}

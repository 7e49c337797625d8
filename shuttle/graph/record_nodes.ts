// The facts that each kind of record adds to a graph. Export writes them, and verify checks the graph against them.
import type { NodeFacts, Nodes } from "../../quipu/vocabulary.ts";
import { isObject, type JsonObject } from "../../seal/json.ts";
import { encodeLine } from "../model/encode_line.ts";
import { describeFields } from "../model/fields.ts";
import { agentIri, eventIri, runIri, stepIri, workflowIri } from "../model/iris.ts";
import type { CancelRecord, RunRecord, StartRecord, TransitionRecord } from "../model/record.ts";
import { windowOf } from "../model/times.ts";
import { findEdge, type Workflow } from "../model/workflow.ts";

/** The `currentState` that a cancel gives its run. */
export const CANCELLED = "cancelled";

/** The window that a record names: that of its run's start, or else that of its own time. */
export function monthOfRecord({ type, window, at }: JsonObject): string | undefined {
  return windowOf(String(type === "transition" || type === "cancel" ? window : at));
}

/** One version of a workflow, and its steps. */
export function workflowNodes(namespace: string, { name, edges, terminal, record }: Workflow): Nodes {
  const steps = [...new Set(edges.map((edge) => stepIri(namespace, name, edge.step)))];
  const facts = { type: ["WorkflowDefinition"], hasStep: steps, terminalState: [...terminal] };
  return new Map<string, NodeFacts>([
    [workflowIri(namespace, name), { ...facts, value: [encodeLine(record)] }],
    ...steps.map((step): [string, NodeFacts] => [step, { type: ["WorkflowStep"] }]),
  ]);
}

/** Returns the facts that a start adds to its run, without the record's own text. */
export function startFacts(namespace: string, start: StartRecord): NodeFacts {
  return {
    type: ["WorkflowRun"],
    runOf: [workflowIri(namespace, start.definition)],
    createdAt: [start.at],
    sourceKind: ["observed"],
    signature: typeof start.signature === "string" ? [start.signature] : [],
  };
}

/**
 * Returns the facts of a transition's or cancel's event, without the record's own text. A cancel takes no step, so it
 * is not a `TransitionEvent`. It has no class of its own either, because a server refuses classes that its shapes do
 * not name.
 */
export function eventFacts(namespace: string, record: TransitionRecord | CancelRecord, workflow?: Workflow): NodeFacts {
  const facts: NodeFacts = {
    inRun: [runIri(namespace, record.run)],
    endedAtTime: [record.at],
    performedBy: [agentIri(namespace, record.agent)],
  };
  if (record.type === "cancel") return facts;
  facts.type = ["TransitionEvent"];
  facts.atStep = [stepIri(namespace, record.definition, record.step)];
  facts.fromState = [record.from];
  facts.toState = [record.to];
  facts.signature = typeof record.signature === "string" ? [record.signature] : [];
  facts.sourceKind = ["observed"];
  const edge = workflow && findEdge(workflow, record.from, record.step);
  const data = isObject(record.data) ? Object.entries(record.data) : [];
  for (const key of ["sets", "confirms"] as const) {
    if (edge?.[key]) {
      facts[key] = describeFields(Object.fromEntries(data.filter(([name]) => edge[key]?.includes(name))));
    }
  }
  return facts;
}

/** The state that a record leaves its run in. */
export function stateAfter(record: RunRecord): string {
  return record.type === "start" ? String(record.state) : record.type === "cancel" ? CANCELLED : record.to;
}

/** Returns all the facts that a record of a run adds to its window. `workflow` is the version that its seal names. */
export function runRecordNodes(namespace: string, record: RunRecord, seq: number, workflow?: Workflow): Nodes {
  const run = runIri(namespace, record.run);
  const currentState = [stateAfter(record)];
  const value = [encodeLine(record)];
  const nodes: Nodes = new Map();
  if (record.type === "start") return nodes.set(run, { ...startFacts(namespace, record), currentState, value });
  const event = eventFacts(namespace, record, workflow);
  event.value = value;
  return nodes.set(eventIri(namespace, record.run, seq), event).set(run, { currentState });
}

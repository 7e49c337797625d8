import { describeFields } from "../model/fields.ts";
import type { Run } from "../model/run.ts";
import { type Edge, statesOf, type Workflow } from "../model/workflow.ts";

/**
 * Draws a workflow as a Mermaid state diagram. Given a run, it marks the visited and current states, and shows the
 * fields.
 */
export function diagram(workflow: Workflow, run?: Run): string {
  const { initial, edges, terminal } = workflow;
  const states = [...statesOf(workflow)];
  // Names go only into labels, so none can be read as Mermaid's own syntax.
  const ids = new Map(states.map((state, at) => [state, `s${at}`]));
  const lines = [
    ...states.map((state) => `state "${label(state)}" as ${ids.get(state)}`),
    `[*] --> ${ids.get(initial)}`,
    ...edges.map((edge) => `${ids.get(edge.from)} --> ${ids.get(edge.to)}: ${label(describeEdge(edge))}`),
    ...[...terminal].map((state) => `${ids.get(state)} --> [*]`),
  ];
  if (run !== undefined) {
    const visited = [...run.visits.keys()].filter((state) => state !== run.state).map((state) => ids.get(state));
    lines.push("classDef visited fill:#d7e8f7,color:#000", "classDef current fill:#ffe08a,color:#000,stroke-width:3px");
    if (visited.length > 0) lines.push(`class ${visited.join(",")} visited`);
    lines.push(`class ${ids.get(run.state)} current`);
    const notes = [...run.cancelled === undefined ? [] : ["cancelled here"], ...describeFields(run.fields)];
    if (notes.length > 0) lines.push(`note right of ${ids.get(run.state)}: ${label(notes.join(", "))}`);
  }
  return ["stateDiagram-v2", ...lines].join("\n  ");
}

/** Describes a step and its restrictions in a few words. */
export function describeEdge({ step, seed, by, notBy, sets, confirms, after, approval, approvers }: Edge): string {
  const notes = [
    seed && "seed",
    by && `by ${by.join(" or ")}`,
    notBy && `not by who signed ${notBy.join(" or ")}`,
    sets && `sets ${sets.join(" and ")}`,
    confirms && `confirms ${confirms.join(" and ")}`,
    after && `after ${after.text}`,
    approval && `approval${describeApprovers(approvers)}`,
  ].filter(Boolean);
  return notes.length === 0 ? step : `${step} (${notes.join(", ")})`;
}

function describeApprovers({ by, quorum = 1 }: Edge["approvers"] = {}): string {
  if (by === undefined) return quorum > 1 ? ` by ${quorum} people` : "";
  return ` by ${quorum > 1 ? `${quorum} of ${by.join(" / ")}` : by.join(" or ")}`;
}

/**
 * Escapes text for a Mermaid label. Mermaid reads `direction LR` as a statement even inside a label, so that space is
 * escaped too.
 */
function label(text: string): string {
  return text.replace(/[^\p{L}\p{M}\p{N} (),./-]|(?<=direction) /giu, (found) => `#${found.codePointAt(0)};`);
}

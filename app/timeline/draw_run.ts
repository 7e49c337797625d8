import { Graph, layout } from "@dagrejs/dagre";
import { describeEdge } from "../../shuttle/definition/diagram.ts";
import type { Workflow } from "../../shuttle/model/workflow.ts";
import type { Case } from "./gather_case.ts";
import { type Markup, markup } from "./html.ts";

/** A larger workflow takes long to lay out and cannot be read as a picture, so it is listed. */
const MAX_DRAWN_EDGES = 150;
const MAX_LABEL_CHARS = 60;
/** Labels are monospaced, so that their width is known without a browser. */
const CHAR_PX = 7.3;
const LINE_PX = 16;

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

interface Layout {
  size: Pick<Box, "width" | "height">;
  states: Map<string, Box>;
  /** In the order of the workflow's edges. */
  edges: (Box & { points: Pick<Box, "x" | "y">[] })[];
}

const layouts = new WeakMap<Workflow, Layout>();

/** Draws a run's workflow as SVG, marking the states that it visited, the steps that it took and where it is. */
export function drawRun({ run, records }: Case["runs"][number], workflow: Workflow): Markup {
  const { edges } = workflow;
  if (edges.length > MAX_DRAWN_EDGES) {
    return markup`<ul>${edges.map((edge) => markup`<li>${edge.from} → ${edge.to}: ${describeEdge(edge)}</li>`)}</ul>`;
  }
  const placed = layouts.getOrInsertComputed(workflow, layOut);
  const lines = edges.map((edge, at) => {
    const { points = [], x = 0, y = 0 } = placed.edges[at] ?? {};
    const isTaken = records.some(({ step, from }) => step === edge.step && from === edge.from);
    const path = points.map(({ x, y }) => `${Math.round(x)},${Math.round(y)}`).join(" ");
    return markup`<g class="${isTaken && "taken"}"><polyline points="${path}" marker-end="url(#arrow)"/>
<text x="${x}" y="${y}">${clip(describeEdge(edge))}</text></g>`;
  });
  const boxes = Array.from(placed.states, ([state, { x, y, width, height }]) => {
    const kind = state === run.state ? "current" : run.visits.has(state) && "visited";
    const tools = toolsLine(workflow, state);
    return markup`<g class="${kind}">
<rect x="${x - width / 2}" y="${y - height / 2}" width="${width}" height="${height}" rx="6"/>
<text class="state" x="${x}" y="${tools ? y - LINE_PX / 2 : y}">${clip(state)}</text>
<text x="${x}" y="${y + LINE_PX / 2}">${tools}</text></g>`;
  });
  const { width, height } = placed.size;
  return markup`<svg role="img" aria-label="The states of run ${run.id}" width="${width}" viewBox="0 0 ${width} ${height}">
${lines}${boxes}</svg>`;
}

function layOut(workflow: Workflow): Layout {
  const { initial, edges } = workflow;
  const states = [...new Set([initial, ...edges.flatMap(({ from, to }) => [from, to])])];
  // The library keeps nodes in plain objects, so no name that a user chose is used as a key.
  const idOf = (state: string): string => `s${states.indexOf(state)}`;
  const sized = (...lines: string[]) => ({
    width: Math.max(...lines.map((line) => line.length)) * CHAR_PX,
    height: lines.filter(Boolean).length * LINE_PX,
  });
  const graph = new Graph({ multigraph: true }).setGraph({ ranksep: 36, nodesep: 44, marginx: 8, marginy: 8 });
  for (const state of states) {
    const { width, height } = sized(clip(state), toolsLine(workflow, state));
    graph.setNode(idOf(state), { width: width + 24, height: height + 12 });
  }
  edges.forEach((edge, at) => graph.setEdge(idOf(edge.from), idOf(edge.to), sized(clip(describeEdge(edge))), `e${at}`));
  layout(graph);
  return {
    size: graph.graph(),
    states: new Map(states.map((state) => [state, graph.node(idOf(state))])),
    edges: edges.map(({ from, to }, at) => graph.edge(idOf(from), idOf(to), `e${at}`)),
  };
}

function toolsLine({ tools }: Workflow, state: string): string {
  return clip(tools.get(state)?.join(", ") ?? "");
}

function clip(text: string): string {
  return text.length > MAX_LABEL_CHARS ? `${text.slice(0, MAX_LABEL_CHARS - 1)}…` : text;
}

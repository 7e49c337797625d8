// The last step of an export: puts facts into their windows, with the definitions that they refer to.
import { isoSecond } from "../../host/clock.ts";
import type { Entry as GraphEntry, Graph, Windows } from "../../quipu/graph.ts";
import { isIri } from "../../quipu/iri.ts";
import { type Nodes, objectKind, statements } from "../../quipu/vocabulary.ts";
import { parseTimeMs } from "../times.ts";
import type { Workflow } from "../workflow.ts";
import { workflowNodes } from "./record_nodes.ts";

/** Facts on their way to a window. */
export interface Parcel extends GraphEntry {
  /** The versions of a workflow that they may refer to. At least one must be in the window first. */
  needs?: readonly Workflow[];
  /** Set once they are known not to have landed. */
  refusal?: string;
}

/** A record's time as a valid time. Old logs can hold any text, which then has none. */
export function validTime(at: unknown): string | undefined {
  const timeMs = parseTimeMs(String(at));
  return timeMs === undefined ? undefined : isoSecond(timeMs);
}

/** Delivers parcels to one graph, for the length of one export. */
export class Courier {
  /** The windows that it has made ready. */
  readonly months: Set<string> = new Set();
  readonly #graph: Graph;
  readonly #windows: Windows;
  readonly #namespace: string;
  /** By month and digest. */
  readonly #declarations = new Map<string, Parcel>();

  constructor(graph: Graph, windows: Windows, namespace: string) {
    this.#graph = graph;
    this.#windows = windows;
    this.#namespace = namespace;
  }

  isFrozen(month: string): boolean {
    return this.#windows.get(month) === "frozen";
  }

  /** Declares a version of a workflow in a window, once, and says why if the graph will not have it. */
  async declare(month: string, workflow: Workflow): Promise<string | undefined> {
    const key = month + workflow.digest;
    let parcel = this.#declarations.get(key);
    if (parcel === undefined) {
      const nodes = workflowNodes(this.#namespace, workflow);
      parcel = { month, topic: workflow.name, validFrom: validTime(workflow.record.at), actor: "shuttle", nodes };
      await this.deliver([parcel]);
      this.#declarations.set(key, { ...parcel, nodes: new Map() });
    }
    return parcel.refusal;
  }

  /** Resolves once each parcel has landed or has its `refusal`. `onRefused` hears of each at once. */
  async deliver<P extends Parcel>(
    parcels: readonly P[],
    onRefused?: (parcel: P, reason: string) => void,
  ): Promise<void> {
    const refuse = (parcel: P, reason: string): void => {
      parcel.refusal = reason;
      onRefused?.(parcel, reason);
    };
    const ready: P[] = [];
    for (const parcel of parcels) {
      const obstacle = unwritable(parcel.nodes) ?? await this.#prepare(parcel);
      if (obstacle === undefined) ready.push(parcel);
      else refuse(parcel, obstacle);
    }
    if (ready.length > 0) await this.#graph.write(ready, refuse);
  }

  async #prepare({ month, needs }: Parcel): Promise<string | undefined> {
    if (this.isFrozen(month)) return `window ${month} is frozen; run thaw-window ${month}, then export --retry`;
    if (!this.months.has(month)) await this.#graph.openWindow(month);
    this.months.add(month);
    if (needs === undefined) return undefined;
    const refusals = [];
    for (const workflow of needs) refusals.push(await this.declare(month, workflow));
    if (refusals.includes(undefined)) return undefined;
    return refusals[0] ? `its workflow was refused: ${refusals[0]}` : "its workflow's definition is missing or edited";
  }
}

/** Other programs let any text into a name. Every graph would refuse such facts, or could not give them back. */
function unwritable(nodes: Nodes): string | undefined {
  const notIri = (text: string): string => `${JSON.stringify(text)} is not an IRI`;
  for (const [subject, facts] of nodes) {
    if (!isIri(subject)) return notIri(subject);
    for (const [property, value] of statements(facts)) {
      if (objectKind(property) === "iri" && !isIri(value)) return notIri(value);
      if (!value.isWellFormed()) return `its ${property} is not valid Unicode`;
    }
  }
  return undefined;
}

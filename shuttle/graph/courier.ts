// The last step of an export: puts facts into their windows, with the definitions that they refer to.
import { isoSecond } from "../../host/clock.ts";
import type { Graph, GraphEntry, Windows } from "../../quipu/graph.ts";
import { isIri } from "../../quipu/iri.ts";
import { type Nodes, objectKind, statements } from "../../quipu/vocabulary.ts";
import { parseTimeMs } from "../model/times.ts";
import type { Workflow } from "../model/workflow.ts";
import { workflowNodes } from "./record_nodes.ts";

/** Facts to be written to a window. */
export interface Parcel extends GraphEntry {
  /** The versions of a workflow that they may refer to. At least one must be in the window first. */
  needs?: readonly Workflow[];
  /** Why they were not written. Set once they have been refused. */
  refusal?: string;
}

/** A version of a workflow that a window must contain. */
export interface Declaration {
  month: string;
  workflow: Workflow;
}

/**
 * Converts a record's time to a valid time for the graph. Returns `undefined` for other text, which old logs can
 * contain.
 */
export function validTime(at: unknown): string | undefined {
  const timeMs = parseTimeMs(String(at));
  return timeMs === undefined ? undefined : isoSecond(timeMs);
}

/** Writes parcels to one graph during one export, opening windows and declaring workflows as needed. */
export class Courier {
  /** The windows that it has opened for writing. */
  readonly months: Set<string> = new Set();
  readonly #graph: Graph;
  readonly #windows: Windows;
  readonly #namespace: string;
  /** Each version that has been sent, by month and digest, with its refusal if it had one. */
  readonly #declared = new Map<string, string | undefined>();

  constructor(graph: Graph, windows: Windows, namespace: string) {
    this.#graph = graph;
    this.#windows = windows;
    this.#namespace = namespace;
  }

  isFrozen(month: string): boolean {
    return this.#windows.get(month) === "frozen";
  }

  /** Declares versions of workflows in windows, each once. Returns, for each, the reason if the graph refused it. */
  async declare(declarations: readonly Declaration[]): Promise<(string | undefined)[]> {
    const parcels = new Map<string, Parcel>();
    for (const { month, workflow } of declarations) {
      const key = month + workflow.digest;
      if (this.#declared.has(key) || parcels.has(key)) continue;
      const nodes = workflowNodes(this.#namespace, workflow);
      parcels.set(key, {
        month,
        topic: workflow.name,
        validFrom: validTime(workflow.record.at),
        actor: "shuttle",
        nodes,
      });
    }
    if (parcels.size > 0) await this.deliver([...parcels.values()]);
    for (const [key, { refusal }] of parcels) this.#declared.set(key, refusal);
    return declarations.map(({ month, workflow }) => this.#declared.get(month + workflow.digest));
  }

  /** Resolves once each parcel has been written or has its `refusal` set. `onRefused` is called at each refusal. */
  async deliver<P extends Parcel>(
    parcels: readonly P[],
    onRefused?: (parcel: P, reason: string) => void,
  ): Promise<void> {
    const refuse = (parcel: P, reason: string): void => {
      parcel.refusal = reason;
      onRefused?.(parcel, reason);
    };
    const passing = (some: readonly P[], obstacleOf: (parcel: P) => string | undefined): P[] =>
      some.filter((parcel) => {
        const obstacle = obstacleOf(parcel);
        if (obstacle !== undefined) refuse(parcel, obstacle);
        return obstacle === undefined;
      });
    const writable = passing(parcels, (parcel) => unwritable(parcel.nodes) ?? this.#frozenProblem(parcel));
    for (const { month } of writable) {
      if (!this.months.has(month)) await this.#graph.openWindow(month);
      this.months.add(month);
    }
    const undeclared = writable.flatMap(({ month, needs = [] }) =>
      needs.filter(({ digest }) => !this.#declared.has(month + digest)).map((workflow) => ({ month, workflow }))
    );
    await this.declare(undeclared);
    const ready = passing(writable, (parcel) => this.#workflowProblem(parcel));
    if (ready.length > 0) await this.#graph.write(ready, refuse);
  }

  #frozenProblem({ month }: Parcel): string | undefined {
    return this.isFrozen(month)
      ? `window ${month} is frozen; run thaw-window ${month}, then export --retry`
      : undefined;
  }

  #workflowProblem({ month, needs }: Parcel): string | undefined {
    const refusalOf = ({ digest }: Workflow): string | undefined => this.#declared.get(month + digest);
    if (needs === undefined || needs.some((workflow) => refusalOf(workflow) === undefined)) return undefined;
    return needs[0]
      ? `its workflow was refused: ${refusalOf(needs[0])}`
      : "its workflow's definition is missing or edited";
  }
}

/**
 * Returns why facts cannot be written to any graph, if so. Other programs allow any text in a name, and a graph would
 * refuse such facts or could not return them intact.
 */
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

// The last step of an export: puts facts into their windows, with the definitions that they refer to.
import { isoSecond } from "../../host/clock.ts";
import type { Graph, GraphEntry as GraphEntry, Windows } from "../../quipu/graph.ts";
import { isIri } from "../../quipu/iri.ts";
import { type Nodes, objectKind, statements } from "../../quipu/vocabulary.ts";
import { parseTimeMs } from "../model/times.ts";
import type { Workflow } from "../model/workflow.ts";
import { workflowNodes } from "./record_nodes.ts";

/** Facts on their way to a window. */
export interface Parcel extends GraphEntry {
  /** The versions of a workflow that they may refer to. At least one must be in the window first. */
  needs?: readonly Workflow[];
  /** Set once they are known not to have landed. */
  refusal?: string;
}

/** A version of a workflow that a window must hold. */
export interface Declaration {
  month: string;
  workflow: Workflow;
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

  /** Declares versions of workflows in windows, each once, and says of each why the graph will not have it. */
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

  /** Resolves once each parcel has landed or has its `refusal`. `onRefused` hears of each at once. */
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

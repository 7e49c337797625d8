import type { NodeFacts, Nodes } from "./vocabulary.ts";

/** The facts of one log record. They are written atomically. */
export interface GraphEntry {
  /** The month of its window, `YYYY-MM`. */
  month: string;
  /** Entries on one topic, such as a run, are written in the order given. */
  topic: string;
  /** The facts' valid time, `YYYY-MM-DDTHH:MM:SSZ`. Absent means now. */
  validFrom?: string;
  actor: string;
  nodes: Nodes;
}

/** Called with each entry that the graph rejects because of its content, as opposed to an outage. */
export type OnRefused<E extends GraphEntry> = (entry: E, reason: string) => void;

/** The windows of a graph, by month. */
export type Windows = Map<string, "open" | "frozen">;

/** Everything that a graph contains about one run. */
export interface GraphRun {
  facts: NodeFacts;
  events: Nodes;
}

/** Where a frozen window is stored. A server reports `pack` only in its reply to the first freeze. */
export interface Archive {
  pack?: string;
  hash?: string;
}

/** A table of results. An IRI or a string is text, and an unbound variable is absent from its row. */
export interface Rows {
  variables: string[];
  rows: Record<string, string | number | boolean>[];
}

/** A query's answer. Triples are rows of `subject`, `predicate` and `object`. */
export type Answer = Rows | { result: boolean };

/**
 * A store of monthly windows and key registrations: a quipu server, or the embedded one. A read is never truncated: it
 * returns everything that the store shows, in live and frozen windows alike, or it throws a `Failure`.
 */
export interface Graph extends Disposable {
  /** For messages: a URL, or where the embedded graph is. */
  readonly label: string;
  /** Changes when the store is deleted and recreated. Empty if the store has no such id. */
  readonly storeId: string;
  windows(): Promise<Windows>;
  /** Throws if the graph cannot accept any record. */
  checkWritable(): Promise<void>;
  /** Throws if one of these frozen windows would silently read as empty. */
  checkReadable(months: readonly string[]): Promise<void>;
  /** Makes a month that is not frozen ready for writes. */
  openWindow(month: string): Promise<void>;
  /**
   * Adds facts, skipping duplicates. Resolves once each entry is durable or refused, and throws if that is not known.
   */
  write<E extends GraphEntry>(entries: readonly E[], onRefused: OnRefused<E>): Promise<void>;
  /** Returns the facts of those runs that are in any window, without their events. */
  findRuns(iris: readonly string[]): Promise<Nodes>;
  /** Returns those runs that have a fact or an event in any window, with their events. */
  readRuns(iris: readonly string[]): Promise<Map<string, GraphRun>>;
  /** The runs that have a fact or an event in one window. */
  listRuns(month: string): Promise<string[]>;
  /** A workflow as one window declares it. */
  readWorkflow(month: string, iri: string): Promise<NodeFacts>;
  /** The subjects of an identity graph that name a verifier or retire a key. */
  readRegistrations(identityIri: string): Promise<Nodes>;
  /** Makes a window read-only. Safe to repeat. The caller must check that the window is ready to freeze. */
  freeze(month: string, actor: string): Promise<Archive>;
  /** Makes a frozen window writable again. Safe to repeat. */
  thaw(month: string, actor: string): Promise<void>;
  /** Answers SPARQL. A query with no `FROM` of its own reads `graphs`. */
  query(sparql: string, graphs: readonly string[]): Promise<Answer>;
}

import type { NodeFacts, Nodes } from "./vocabulary.ts";

/** What one log record says. It lands whole or not at all. */
export interface GraphEntry {
  /** The month of its window, `YYYY-MM`. */
  month: string;
  /** Entries on one topic, such as a run, land in the order given. */
  topic: string;
  /** The facts' valid time, `YYYY-MM-DDTHH:MM:SSZ`. Absent means now. */
  validFrom?: string;
  actor: string;
  nodes: Nodes;
}

/** Hears of an entry that the graph will not take, on its merits. */
export type OnRefused<E extends GraphEntry> = (entry: E, reason: string) => void;

/** The windows of a graph, by month. */
export type Windows = Map<string, "open" | "frozen">;

/** All that a graph holds of one run. */
export interface GraphRun {
  facts: NodeFacts;
  events: Nodes;
}

/** Where a frozen window went. A server tells the pack only in its first reply. */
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
 * A store of monthly windows and key registrations: a quipu server, or the embedded one. A read is never cut short: it
 * gives all that the store shows, in live and frozen windows alike, or it throws a `Failure`.
 */
export interface Graph extends Disposable {
  /** For messages: a URL, or where the embedded graph is. */
  readonly label: string;
  /** Differs once the store has been deleted and made anew, where that can be told. */
  readonly storeId: string;
  windows(): Promise<Windows>;
  /** Throws where the graph could take no record at all. */
  checkWritable(): Promise<void>;
  /** Throws where one of these frozen windows would silently read as empty. */
  checkReadable(months: readonly string[]): Promise<void>;
  /** Makes a month that is not frozen ready for writes. */
  openWindow(month: string): Promise<void>;
  /** Adds facts, as to a set. Resolves once each entry is durable or refused; throws when that is not known. */
  write<E extends GraphEntry>(entries: readonly E[], onRefused: OnRefused<E>): Promise<void>;
  /** The facts of those runs that are in any window, without their events. */
  findRuns(iris: readonly string[]): Promise<Nodes>;
  /** Those runs that have a fact or an event in any window. */
  readRuns(iris: readonly string[]): Promise<Map<string, GraphRun>>;
  /** The runs that have a fact or an event in one window. */
  listRuns(month: string): Promise<string[]>;
  /** A workflow as one window declares it. */
  readWorkflow(month: string, iri: string): Promise<NodeFacts>;
  /** The subjects of an identity graph that name a verifier or retire a key. */
  readRegistrations(identityIri: string): Promise<Nodes>;
  /** Makes a window read-only. Can be repeated. Whether the window is ready is for the caller to judge. */
  freeze(month: string, actor: string): Promise<Archive>;
  /** Makes a frozen window writable again. Can be repeated. */
  thaw(month: string, actor: string): Promise<void>;
  /** Answers SPARQL. A query with no `FROM` of its own reads `graphs`. */
  query(sparql: string, graphs: readonly string[]): Promise<Answer>;
}

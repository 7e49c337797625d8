import type { Env } from "../../host/paths.ts";
import { inTransaction } from "../../host/sqlite.ts";
import type { Graph, GraphEntry, GraphRun, OnRefused } from "../graph.ts";
import { addFacts, type Nodes } from "../vocabulary.ts";
import { windowNames } from "../windows.ts";
import type { Block } from "./pack.ts";
import { GraphStore, toNodes } from "./store.ts";

/**
 * Loads the code for frozen windows on demand, since it needs RDF and compression libraries that live windows do not.
 */
const frozen = () => import("./frozen.ts");

/** The embedded graph, whose operator is the person at the command line. */
export interface EmbeddedGraph extends Graph {
  /** Adds registrations to an identity graph. */
  register(identityIri: string, registrations: Nodes): void;
  /** Takes registrations out of an identity graph. */
  unregister(identityIri: string, iris: Iterable<string>): void;
}

/** Opens the graph in `dir`, creating it if needed. */
export function embeddedGraph(dir: string, env: Env): EmbeddedGraph {
  const names = windowNames(env);
  const store = new GraphStore(dir);
  const read = runReader(store);

  /** Reads each run's facts from every window and merges them: all its subjects, or only the run's own. */
  function readEverywhere(iris: readonly string[], part: "whole" | "subject"): Promise<Map<string, Nodes>> {
    return store.snapshot(async () => {
      const found = new Map<string, Nodes>();
      for (const { month, hash, run } of store.placesOf(iris)) {
        const nodes = await read({ month, frozen: hash !== null }, run, part === "subject" ? run : undefined);
        for (const [subject, facts] of nodes) addFacts(found.getOrInsert(run, new Map()), subject, facts);
      }
      return found;
    });
  }

  return {
    label: `the embedded graph in ${dir}`,
    storeId: store.all<{ id: string }>("SELECT id FROM store")[0]?.id ?? "",
    windows: promised(() => new Map(store.windows().map(({ month, hash }) => [month, hash ? "frozen" : "open"]))),
    checkWritable: () => Promise.resolve(),
    // Nothing to do here: a pack is checked each time it is read.
    checkReadable: () => Promise.resolve(),
    openWindow: promised((month) => {
      store.run("INSERT OR IGNORE INTO windows (month, iri) VALUES (?, ?)", month, names.base + month);
    }),
    write: (entries, onRefused) => Promise.try(() => write(store, entries, onRefused)),
    async findRuns(iris) {
      return new Map(Array.from(await readEverywhere(iris, "subject"), ([run, nodes]) => [run, nodes.get(run) ?? {}]));
    },
    async readRuns(iris) {
      return new Map(Array.from(await readEverywhere(iris, "whole"), ([run, nodes]) => [run, toRunFacts(run, nodes)]));
    },
    async listRuns(month) {
      const window = store.windows().find((window) => window.month === month);
      if (window?.hash) (await frozen()).checkFrozen(store, window);
      const sql = "SELECT run FROM nodes WHERE graph = ?1 UNION SELECT run FROM blocks WHERE month = ?1";
      return store.all<{ run: string }>(sql, month).map((row) => row.run).filter(Boolean);
    },
    readWorkflow: (month, iri) =>
      store.snapshot(async () => {
        const isFrozen = store.windows().some((window) => window.month === month && window.hash);
        return (await read({ month, frozen: isFrozen }, "", iri)).get(iri) ?? {};
      }),
    readRegistrations: promised((identityIri) => toNodes(store.nodes(identityIri))),
    register: (identityIri, registrations) => inTransaction(store.db, () => store.add(identityIri, registrations)),
    unregister: (identityIri, iris) =>
      inTransaction(store.db, () => {
        for (const iri of iris) store.run("DELETE FROM nodes WHERE graph = ? AND subject = ?", identityIri, iri);
      }),
    freeze: async (month) => (await frozen()).freeze(store, month),
    thaw: async (month) => (await frozen()).thaw(store, month),
    async query(sparql, graphs) {
      const maxQuads = Number(env("HEDDLE_QUERY_MAX_QUADS")) || undefined;
      const { answer } = await import("./query.ts");
      return store.snapshot(
        promised(() => answer(store, sparql, { graphs, openDataset: names.openDataset, maxQuads })),
      );
    },
    [Symbol.dispose]: () => store.db.close(),
  };
}

function promised<A extends unknown[], T>(work: (...args: A) => T): (...args: A) => Promise<T> {
  return (...args) => Promise.try(() => work(...args));
}

function write<E extends GraphEntry>(store: GraphStore, entries: readonly E[], onRefused: OnRefused<E>): void {
  inTransaction(store.db, () => {
    const open = new Set(store.windows().filter(({ hash }) => hash === null).map(({ month }) => month));
    // Merged first, so that a run that moves many times is written once.
    const byMonth = new Map<string, Nodes>();
    for (const entry of entries) {
      if (!open.has(entry.month)) onRefused(entry, `window ${entry.month} is not open`);
      else {
        const merged = byMonth.getOrInsert(entry.month, new Map());
        for (const [subject, facts] of entry.nodes) addFacts(merged, subject, facts);
      }
    }
    for (const [month, nodes] of byMonth) store.add(month, nodes);
  });
}

/**
 * Returns a function that reads a run's subjects from one window. For a live window, `subject` limits it to that one.
 */
function runReader(store: GraphStore) {
  let readFrozen: ((month: string, run: string, blocks: Block[]) => Nodes) | undefined;
  return async (window: { month: string; frozen: boolean }, run: string, subject?: string): Promise<Nodes> => {
    if (!window.frozen) {
      const sql = "SELECT subject, facts FROM nodes WHERE graph = ? AND run = ?";
      return toNodes(
        subject === undefined
          ? store.all(sql, window.month, run)
          : store.all(`${sql} AND subject = ?`, window.month, run, subject),
      );
    }
    const sql = "SELECT offset, length, hash FROM blocks WHERE month = ? AND run = ?";
    const blocks = store.all<Block>(sql, window.month, run);
    if (blocks.length === 0) return new Map();
    readFrozen ??= (await frozen()).frozenReader(store);
    return readFrozen(window.month, run, blocks);
  };
}

function toRunFacts(run: string, nodes: Nodes): GraphRun {
  const facts = nodes.get(run) ?? {};
  nodes.delete(run);
  return { facts, events: nodes };
}

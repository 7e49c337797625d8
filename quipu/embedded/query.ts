import { initSync, type Quad, Store as Engine } from "oxigraph/web.js";
import { Failure, messageOf } from "../../host/failure.ts";
import type { Answer } from "../graph.ts";
import { parseQuery } from "../sparql.ts";
import { PREFIXES } from "../vocabulary.ts";
import { FROZEN_DATASET } from "../windows.ts";
import { frozenText, livePieces } from "./frozen.ts";
import type { GraphStore, WindowRow } from "./store.ts";

/** The engine keeps what it queries in memory, at about 0.6 KB a quad, and cannot address more than 4 GB. */
const DEFAULT_MAX_QUADS = 2_000_000;
const LOAD_CHARS = 1 << 20;

/** What a query may read. */
export interface QueryScope {
  graphs: readonly string[];
  openDataset: string;
  maxQuads?: number;
}

/**
 * Answers SPARQL with Oxigraph, after loading those graphs that the query reads.
 * @throws {Failure} `bad_request` when they are larger than `maxQuads`, or the query fails.
 */
export function answer(store: GraphStore, sparql: string, scope: QueryScope): Answer {
  const { graphs, openDataset, maxQuads = DEFAULT_MAX_QUADS } = scope;
  const query = parseQuery(sparql, graphs);
  const windows = store.windows();
  const members = (iri: string): string[] =>
    iri === openDataset || iri === FROZEN_DATASET
      ? windows.filter(({ hash }) => (hash === null) === (iri === openDataset)).map((window) => window.iri)
      : [iri];
  const resolve = (iris: readonly string[]): string[] => [...new Set(iris.flatMap(members))];
  const source = (isMerged: boolean) => (iri: string): Source => ({
    iri,
    isMerged,
    window: windows.find((window) => window.iri === iri),
  });
  const sources = [
    ...resolve(query.dataset.default).map(source(true)),
    ...resolve(query.namesGraphs ? query.dataset.named : []).map(source(false)),
  ];
  refuseTooLarge(store, sources, maxQuads);

  initSync({ module: Deno.readFileSync(new URL("oxigraph.wasm", import.meta.url)) });
  const engine = new Engine();
  for (const each of sources) load(engine, store, each);
  try {
    return (query.returnsTriples ? triples : solutions)(engine, query.over({ default: [], named: [] }));
  } catch (error) {
    throw new Failure("bad_request", `the query failed: ${messageOf(error)}`);
  }
}

/**
 * A graph to load, under its name or merged into the default graph. Merging replaces `FROM`, with which Oxigraph would
 * return a triple once for each graph that contains it, and so count a workflow's steps once for each window.
 */
interface Source {
  iri: string;
  window?: WindowRow;
  isMerged: boolean;
}

function refuseTooLarge(store: GraphStore, sources: readonly Source[], maxQuads: number): void {
  let quads = 0;
  for (const { iri, window } of sources) {
    quads += window?.quads ?? countLive(store, window?.month ?? iri, maxQuads - quads);
    if (quads <= maxQuads) continue;
    throw new Failure(
      "bad_request",
      `the windows in scope contain more than ${maxQuads} quads, the most that a query loads into memory. ` +
        "Name fewer with --window, raise HEDDLE_QUERY_MAX_QUADS, or export to a quipu server",
    );
  }
}

/** Counts a live graph's quads. It stops once past `limit`, so that a refusal is quick. */
function countLive(store: GraphStore, graph: string, limit: number): number {
  const sql = "SELECT count(*) AS quads FROM " +
    "(SELECT 1 FROM nodes, json_tree(nodes.facts) AS fact WHERE graph = ? AND fact.type = 'text' LIMIT ?)";
  return store.all<{ quads: number }>(sql, graph, limit + 1)[0]?.quads ?? 0;
}

function load(engine: Engine, store: GraphStore, { iri, window, isMerged }: Source): void {
  const texts = window?.hash
    ? frozenText(store, window)
    : livePieces(store, window?.month ?? iri, iri).map((piece) => piece.text);
  // Lenient parsing is safe: we wrote this text ourselves, from checked IRIs.
  const options = { format: "application/n-quads", lenient: true, no_transaction: true };
  let pending = "";
  for (const text of texts) {
    // A line break in a literal is escaped, so only a graph name can come just before one.
    pending += isMerged ? text.replaceAll(` <${iri}> .\n`, " .\n") : text;
    if (pending.length < LOAD_CHARS) continue;
    engine.load(pending, options);
    pending = "";
  }
  engine.load(pending, options);
}

interface Results {
  boolean?: boolean;
  head: { vars: string[] };
  results: { bindings: Record<string, ResultTerm>[] };
}

interface ResultTerm {
  type: string;
  value: string;
  datatype?: string;
}

function solutions(engine: Engine, sparql: string): Answer {
  const { boolean, head, results }: Results = JSON.parse(String(engine.query(sparql, { results_format: "json" })));
  if (boolean !== undefined) return { result: boolean };
  const rows = results.bindings.map((row) =>
    Object.fromEntries(Object.entries(row).map(([name, term]) => [name, plain(term)]))
  );
  return { variables: head.vars, rows };
}

function triples(engine: Engine, sparql: string): Answer {
  // CONSTRUCT and DESCRIBE return quads.
  const rows = (engine.query(sparql) as Quad[]).map(({ subject, predicate, object }) => ({
    subject: plain({ type: subject.termType, value: subject.value }),
    predicate: predicate.value,
    object: plain({
      type: object.termType,
      value: object.value,
      datatype: object.termType === "Literal" ? object.datatype.value : undefined,
    }),
  }));
  return { variables: ["subject", "predicate", "object"], rows };
}

/** Converts a term to the plain value that a quipu server would return. */
function plain({ type, value, datatype }: ResultTerm): string | number | boolean {
  if (type === "bnode" || type === "BlankNode") return `_:${value}`;
  if (datatype === `${PREFIXES.xsd}boolean`) return value === "true";
  return datatype === `${PREFIXES.xsd}integer` && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

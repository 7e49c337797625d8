// @ts-types="@types/n3"
import { DataFactory } from "n3";
import { inBothVocabularies } from "./both_vocabularies.ts";
// @ts-types="@types/sparqljs"
import sparqljs, { type Query } from "sparqljs";
import { Failure, messageOf } from "../host/failure.ts";
import { checkedIri } from "./iri.ts";
import { PREFIXES } from "./vocabulary.ts";

/** The graphs, or the names of datasets, that a query reads. */
export interface Dataset {
  /** Merged into the default graph. */
  default: readonly string[];
  /** Available to `GRAPH` patterns. */
  named: readonly string[];
}

/** A user's query, whose dataset can be set. */
export interface ParsedQuery {
  /** Whether it is a CONSTRUCT or a DESCRIBE. */
  returnsTriples: boolean;
  /** Whether it has a `GRAPH` pattern, without which it reads no named graph. */
  namesGraphs: boolean;
  /** What its own `FROM` clauses name, or else the graphs that it was given. */
  dataset: Dataset;
  /** Returns its text, with `FROM` clauses for this dataset in place of its own. */
  over(dataset: Dataset, options?: { bothVocabularies: boolean }): string;
}

/**
 * Parses a query so that its scope can be stated with `FROM`, the one way that reaches live and frozen windows alike.
 * @throws {Failure} `bad_request` on bad syntax, and for an update.
 */
export function parseQuery(sparql: string, graphs: readonly string[]): ParsedQuery {
  const query = parse(sparql);
  const values = (terms: { value: string }[]): string[] => terms.map((term) => term.value);
  const terms = (iris: readonly string[]) => iris.map((iri) => DataFactory.namedNode(checkedIri(iri)));
  return {
    returnsTriples: query.queryType === "CONSTRUCT" || query.queryType === "DESCRIBE",
    namesGraphs: JSON.stringify(query).includes('"type":"graph"'),
    dataset: query.from
      ? { default: values(query.from.default), named: values(query.from.named) }
      : { default: graphs, named: graphs },
    over: (dataset, options) =>
      new sparqljs.Generator().stringify({
        ...options?.bothVocabularies ? inBothVocabularies(query) : query,
        from: { default: terms(dataset.default), named: terms(dataset.named) },
      }),
  };
}

function parse(sparql: string): Query {
  let parsed;
  try {
    parsed = new sparqljs.Parser({ prefixes: PREFIXES }).parse(sparql);
  } catch (error) {
    // The parser goes on to list every token that it would have taken.
    const reason = messageOf(error).replace(/\nExpecting .*, got /s, "\nDid not expect ");
    throw new Failure("bad_request", `the query is not valid SPARQL: ${reason}`);
  }
  if (parsed.type === "query") return parsed;
  throw new Failure(
    "bad_request",
    "expected a SELECT, ASK, CONSTRUCT or DESCRIBE query; a query cannot change the graph",
  );
}

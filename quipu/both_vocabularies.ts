// Rewrites a query so that its `aegis:` terms also match what later shuttle releases wrote under w3id.
// @ts-types="@types/n3"
import { DataFactory } from "n3";
// @ts-types="@types/sparqljs"
import type { Pattern, Query, Triple } from "sparqljs";
import { LATER_TERMS } from "./vocabulary.ts";

/** Returns a query that reads both vocabularies. A fact that is stated in both still matches once. */
export function inBothVocabularies(query: Query): Query {
  // The walk changes only graph patterns and paths, and keeps the shape of everything else.
  return rewrite(query) as Query;
}

function rewrite(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(rewrite);
  if (typeof node !== "object" || node === null || "termType" in node) return node;
  if ("triples" in node && Array.isArray(node.triples)) {
    return { type: "group", patterns: node.triples.map(nameBlankNodes).map(matchEither) };
  }
  return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, rewrite(value)]));
}

/**
 * Replaces a triple's blank nodes with variables. A blank node cannot be shared between the groups that its triples are
 * about to be put in. A variable can.
 */
function nameBlankNodes({ subject, predicate, object }: Triple): Triple {
  const named = <T extends Triple["object"]>(term: T) =>
    term.termType === "BlankNode" ? DataFactory.variable(`_blank_${term.value.replace(/\W/g, "_")}`) : term;
  return { subject: named(subject), predicate, object: named(object) };
}

/**
 * Returns a pattern that matches a triple in either vocabulary. It uses UNION, since a quipu server can drop literals
 * from the result of an alternative path.
 */
function matchEither(triple: Triple): Pattern {
  const { predicate, object } = triple;
  const ours: Pattern = { type: "bgp", triples: [{ ...triple, predicate: widenPath(predicate) }] };
  const [laterPredicate, laterObject] = [laterTerm(predicate), laterTerm(object)];
  if (laterPredicate === undefined && laterObject === undefined) return ours;
  const later: Pattern = {
    type: "bgp",
    triples: [{ ...triple, predicate: laterPredicate ?? widenPath(predicate), object: laterObject ?? object }],
  };
  const notOurs: Pattern = { type: "filter", expression: { type: "operation", operator: "notexists", args: [ours] } };
  return { type: "union", patterns: [ours, { type: "group", patterns: [later, notOurs] }] };
}

function widenPath(path: Triple["predicate"]): Triple["predicate"] {
  if (!("pathType" in path) || path.pathType === "!") return path;
  const items = path.items.map((item) => {
    const later = laterTerm(item);
    return later === undefined ? widenPath(item) : { type: "path", pathType: "|", items: [item, later] };
  });
  // No item of a path is a variable.
  return { ...path, items } as Triple["predicate"];
}

function laterTerm(term: Triple["predicate" | "object"]): ReturnType<typeof DataFactory.namedNode> | undefined {
  const iri = "termType" in term && term.termType === "NamedNode" ? LATER_TERMS.get(term.value) : undefined;
  return iri === undefined ? undefined : DataFactory.namedNode(iri);
}

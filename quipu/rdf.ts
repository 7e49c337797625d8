// @ts-types="@types/n3"
import { DataFactory, Parser, type Quad, Writer } from "n3";
import { checkedIri } from "./iri.ts";
import {
  addTriple,
  AEGIS,
  type NodeFacts,
  type Nodes,
  objectKind,
  PREFIXES,
  propertyIri,
  statements,
} from "./vocabulary.ts";

function toQuads(subject: string, facts: NodeFacts, graphIri?: string): Quad[] {
  const node = DataFactory.namedNode(checkedIri(subject));
  const graph = graphIri === undefined ? undefined : DataFactory.namedNode(checkedIri(graphIri));
  return Array.from(statements(facts), ([property, value]) => {
    const kind = objectKind(property);
    const object = kind === "text"
      ? DataFactory.literal(value)
      : DataFactory.namedNode(checkedIri(kind === "class" ? AEGIS + value : value));
    return DataFactory.quad(node, DataFactory.namedNode(propertyIri(property)), object, graph);
  });
}

/**
 * Writes subjects as one Turtle document.
 * @throws {Failure} `bad_request` when a value that must be an IRI is not one.
 */
export function toTurtle(nodes: Iterable<[string, NodeFacts]>): string {
  const writer = new Writer({ prefixes: PREFIXES });
  for (const [subject, facts] of nodes) writer.addQuads(toQuads(subject, facts));
  let turtle = "";
  // With no stream to write to, the writer calls back at once.
  writer.end((_error, text: string) => turtle = text);
  return turtle;
}

const lineWriter = new Writer({ format: "N-Quads" });

/**
 * Writes one subject as lines of N-Quads.
 * @throws {Failure} `bad_request` when a value that must be an IRI is not one.
 */
export function toNQuads(subject: string, facts: NodeFacts, graphIri: string): string {
  return lineWriter.quadsToString(toQuads(subject, facts, graphIri));
}

/**
 * Reads the facts that are in our vocabularies.
 * @throws {Error} on bad syntax, with the line.
 */
export function parseNodes(text: string, format: "Turtle" | "N-Quads"): Nodes {
  const nodes: Nodes = new Map();
  for (const { subject, predicate, object } of new Parser({ format }).parse(text)) {
    addTriple(nodes, subject.value, { predicate: predicate.value, object: object.value });
  }
  return nodes;
}

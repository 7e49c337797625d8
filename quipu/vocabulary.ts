/** The namespace that we write, which every reader and quipu's shapes know. */
export const AEGIS = "http://aegis.gastown.local/ontology/";

const W3ID_CLASSES = "https://w3id.org/intigraph/quipu/ns#";
const W3ID_PROPERTIES = "https://w3id.org/intigraph/camayoc/core/ns#";

/** The prefixes of the Turtle that we write, which a query may use without declaring them. */
export const PREFIXES = {
  aegis: AEGIS,
  prov: "http://www.w3.org/ns/prov#",
  rdf: "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
  xsd: "http://www.w3.org/2001/XMLSchema#",
} as const;

interface Term {
  /** Where the property is written, if not in {@link AEGIS}. */
  namespace?: string;
  /** A class is stored by its local name, so that it reads the same in both vocabularies. */
  object: "class" | "iri" | "text";
}

const TERMS = {
  type: { namespace: PREFIXES.rdf, object: "class" },
  hasStep: { object: "iri" },
  terminalState: { object: "text" },
  runOf: { object: "iri" },
  currentState: { object: "text" },
  createdAt: { object: "text" },
  inRun: { object: "iri" },
  atStep: { object: "iri" },
  fromState: { object: "text" },
  toState: { object: "text" },
  endedAtTime: { namespace: PREFIXES.prov, object: "text" },
  performedBy: { object: "iri" },
  signature: { object: "text" },
  sourceKind: { object: "text" },
  value: { namespace: PREFIXES.rdf, object: "text" },
  verifier: { object: "text" },
  attests: { object: "iri" },
  publicKey: { object: "text" },
  sets: { namespace: "urn:heddle:", object: "text" },
  confirms: { namespace: "urn:heddle:", object: "text" },
  retiredAtSeq: { namespace: "urn:heddle:", object: "text" },
} as const satisfies Record<string, Term>;

/** The local name of a property that we read or write. */
export type Property = keyof typeof TERMS;

/** What a graph says of one subject. Nothing is ever retracted, so any property can have several values. */
export type NodeFacts = { [P in Property]?: string[] };

/** Subjects by IRI, each with its facts. */
export type Nodes = Map<string, NodeFacts>;

// Object.keys loses the type of its keys.
const PROPERTIES = Object.keys(TERMS) as Property[];

/** The IRI under which a property is written. */
export function propertyIri(property: Property): string {
  const term: Term = TERMS[property];
  return (term.namespace ?? AEGIS) + property;
}

/** What kind of thing a property's values are. */
export function objectKind(property: Property): Term["object"] {
  return TERMS[property].object;
}

/** Both spellings of a property: ours, then that of later shuttle releases. */
export function spellings(property: Property): [string, string] {
  return [propertyIri(property), W3ID_PROPERTIES + property];
}

const RENAMED_CLASSES = [
  "WorkflowDefinition",
  "WorkflowStep",
  "WorkflowRun",
  "TransitionEvent",
  "VerifierRegistration",
];

/** For each `aegis:` class and property, the IRI that later shuttle releases write in its place. */
export const LATER_TERMS: ReadonlyMap<string, string> = new Map([
  ...RENAMED_CLASSES.map((name) => [AEGIS + name, W3ID_CLASSES + name] as const),
  ...PROPERTIES.map(spellings).filter(([ours]) => ours.startsWith(AEGIS)),
]);

const BY_IRI = new Map(PROPERTIES.flatMap((property) => spellings(property).map((iri) => [iri, property] as const)));

/** Each property of a subject with each of its values. */
export function* statements(facts: NodeFacts): Generator<[Property, string]> {
  for (const property of PROPERTIES) for (const value of facts[property] ?? []) yield [property, value];
}

/** Adds a triple in either vocabulary to `nodes`. One whose predicate is not ours is left out. */
export function addTriple(nodes: Nodes, subject: string, triple: { predicate: string; object: string }): void {
  const property = BY_IRI.get(triple.predicate);
  if (property === undefined) return;
  const namespace = property === "type" ? [AEGIS, W3ID_CLASSES].find((ns) => triple.object.startsWith(ns)) : undefined;
  addFacts(nodes, subject, { [property]: [triple.object.slice(namespace?.length)] });
}

/** Adds facts to a subject, skipping duplicates. Returns whether any was new. */
export function addFacts(nodes: Nodes, subject: string, facts: NodeFacts): boolean {
  const known = nodes.get(subject);
  if (known === undefined) {
    nodes.set(subject, { ...facts });
    return true;
  }
  let grown = false;
  for (const [property, value] of statements(facts)) {
    if (known[property]?.includes(value)) continue;
    known[property] = [...known[property] ?? [], value];
    grown = true;
  }
  return grown;
}

// The stand-in's POST /knot: quipu's checks, in quipu's order.
import { createPublicKey, verify } from "node:crypto";
import { Parser, Store as Dataset } from "n3";
import { defaultGraph, namedNode, quad } from "oxigraph";
import SHACLValidator from "rdf-validate-shacl";

const AEGIS = "http://aegis.gastown.local/ontology/";
const TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type";

/** A reply other than plain success. */
export class Refusal {
  constructor(status, body, headers = {}) {
    Object.assign(this, { status, body: typeof body === "string" ? { error: body } : body, headers });
  }
}

/** Asserts Turtle, or throws a Refusal. */
export async function knot(server, { turtle, graph, timestamp, valid_from }) {
  if (turtle === undefined) throw new Refusal(400, "missing 'turtle' parameter");
  if (valid_from !== undefined && !/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/.test(valid_from)) {
    throw new Refusal(400, "invalid 'valid_from'");
  }
  const iri = typeof graph === "string" ? graph.trim() : "";
  if (iri && !server.graphs.has(iri)) throw new Refusal(400, `unknown graph: ${iri}`);
  const target = iri ? namedNode(iri) : defaultGraph();
  const frozen = server.graphs.get(iri)?.frozen;
  let triples;
  try {
    triples = new Parser({ format: "Turtle" }).parse(turtle);
    for (const triple of triples) quad(triple.subject, triple.predicate, triple.object);
  } catch (error) {
    throw new Refusal(400, `RDF parse error: ${error.message}`);
  }
  // An archive's facts are out of the checks' sight.
  const stored = (subject, predicate = null) => frozen ? [] : server.store.match(subject, predicate, null, target);
  const shapes = server.shapes && new Dataset(new Parser().parse(server.shapes));
  const subjects = [...new Map(triples.map(({ subject }) => [subject.value, subject])).values()];
  const merged = new Dataset([...triples, ...subjects.flatMap((subject) => stored(subject)).map(asTriple)]);
  let late = [];
  if (shapes) {
    checkClasses(shapes, triples);
    const references = merged.getObjects().filter((object) => object.termType === "NamedNode");
    merged.addQuads(references.flatMap((object) => stored(object, namedNode(TYPE))).map(asTriple));
    const { results } = await new SHACLValidator(shapes).validate(merged);
    late = results.filter(({ focusNode }) => subjects.some((subject) => subject.equals(focusNode)));
    // Stored facts can only excuse the payload here. A clash with them is found last.
    const early = late.filter((result) => !result.sourceConstraintComponent.value.includes("MaxCount"));
    if (early.length > 0) {
      throw new Refusal(200, { conforms: false, violations: early.length, issues: early.map(issue) });
    }
  }
  if (frozen) throw new Refusal(400, `store error: graph ${iri} is FROZEN`);
  for (const event of merged.getSubjects(TYPE, `${AEGIS}TransitionEvent`, null)) checkGates(server, merged, event);
  if (late.length > 0) {
    const violations = late.map((result) => issue(result).message);
    throw new Refusal(400, { error: `SHACL validation failed: ${late.length} violation(s)`, violations });
  }
  for (const { subject, predicate, object } of triples) {
    const fact = quad(subject, predicate, object, target);
    server.store.add(fact);
    server.validFrom.getOrInsert(String(fact), valid_from ?? timestamp);
  }
  return { conforms: true, tx_id: server.requests.length, count: triples.length };
}

function asTriple({ subject, predicate, object }) {
  return quad(subject, predicate, object);
}

function issue({ focusNode, path, sourceConstraintComponent: { value: component }, message }) {
  return { focus_node: focusNode.value, path: path?.value, component, message: message[0]?.value ?? component };
}

function checkClasses(shapes, triples) {
  const known = shapes.getObjects(null, "http://www.w3.org/ns/shacl#targetClass", null).map((term) => term.value);
  const unknown = triples.filter(({ predicate, object }) => predicate.value === TYPE && !known.includes(object.value));
  if (unknown.length > 0) throw new Refusal(400, `unknown rdf:type IRIs: ${unknown.map(({ object }) => object.value)}`);
}

function checkGates(server, facts, event) {
  if (server.enforceWorkflows) throw new Refusal(403, "policy denied: workflow: write transitions through /update");
  if (server.gate === "off") return;
  const deny = (why) => new Refusal(403, `policy denied: transition '${event.value}' ${why}`);
  const value = (predicate) => {
    const found = facts.getObjects(event, predicate.includes(":") ? predicate : AEGIS + predicate, null);
    if (found.length === 0) throw deny(`is missing ${predicate}`);
    if (found.length > 1) throw deny(`has ${found.length} distinct values for ${predicate}`);
    return found[0].value;
  };
  const signature = Uint8Array.fromHex(value("signature"));
  const agent = value("performedBy").split(":").at(-1);
  const slots = [value("inRun"), value("atStep").split("/").at(-1), value("fromState"), value("toState")];
  const message = ["shuttle-transition-v1", ...slots, value("http://www.w3.org/ns/prov#endedAtTime"), agent].join("|");
  const tier = server.gate === "newer" ? `; <${AEGIS}trustTier> ?tier` : "";
  const keys = server.store.query(
    `SELECT ?key { ?r <${AEGIS}verifier> ${JSON.stringify(agent)}; <${AEGIS}publicKey> ?key ${tier} }`,
    { use_default_graph_as_union: server.gate === "older" },
  ).map((row) => Uint8Array.fromHex(row.get("key").value).toBase64({ alphabet: "base64url", omitPadding: true }));
  if (keys.length === 0) throw deny(`is performed by '${agent}', who has no VerifierRegistration`);
  const verifies = (x) =>
    verify(
      null,
      new TextEncoder().encode(message),
      createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } }),
      signature,
    );
  if (!keys.some(verifies)) throw deny("has a signature that does not verify");
}

import type { EmbeddedGraph } from "../../quipu/embedded/embedded_graph.ts";
import { checkedIri } from "../../quipu/iri.ts";
import { parseNodes } from "../../quipu/rdf.ts";
import { addFacts, type Nodes } from "../../quipu/vocabulary.ts";
import { parseRegistrations, turtleOf } from "../keys/parse_registrations.ts";
import { KEY_IRI_PREFIX, type Registration } from "../keys/registration.ts";
import { workflowIri } from "../model/iris.ts";

/** A parsed file of public keys. */
export interface KeysFile {
  registrations: Registration[];
  nodes: Nodes;
}

/**
 * Reads a file of public keys as facts for an identity graph.
 * @throws {Failure} `bad_request` when it contains no key, or one that is malformed.
 */
export function readKeysFile(file: { text: string; name: string }, namespace: string): KeysFile {
  const registrations = parseRegistrations(file.text, file.name);
  const nodes: Nodes = new Map();
  for (const registration of registrations) {
    const { agent, key, attests = [workflowIri(namespace, "*")], retiredAtSeq } = registration;
    const facts = { verifier: [agent], publicKey: [key], attests: attests.map(checkedIri) };
    addFacts(nodes, registrationIri(registration), { type: ["VerifierRegistration"], ...facts });
    if (retiredAtSeq !== undefined) addFacts(nodes, KEY_IRI_PREFIX + key, { retiredAtSeq: [String(retiredAtSeq)] });
  }
  // The output of `keys rotate` also retires keys that it does not register, because an earlier file registered them.
  const turtle = /^\s*\{/.test(file.text) ? "" : turtleOf(file.text);
  for (const [iri, { retiredAtSeq }] of parseNodes(turtle, "Turtle")) {
    if (retiredAtSeq !== undefined) addFacts(nodes, iri, { retiredAtSeq });
  }
  return { registrations, nodes };
}

/** Puts a file's keys into the embedded graph, or with `revoke` takes them out. Only a person's command calls this. */
export function registerKeys(
  graph: EmbeddedGraph,
  { registrations, nodes }: KeysFile,
  { identityIri, revoke }: { identityIri: string; revoke: boolean },
): void {
  if (revoke) graph.unregister(identityIri, registrations.map(registrationIri));
  else graph.register(identityIri, nodes);
}

/** Returns the subject of a key's registration. Each key has a subject of its own, whatever the file calls it. */
function registrationIri({ agent, key }: Registration): string {
  return `urn:shuttle:registration:${encodeURIComponent(agent)}/${key}`;
}

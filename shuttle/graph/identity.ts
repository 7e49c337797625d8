// Between an identity graph's facts and the registrations that the validator goes by.
import type { Graph } from "../../quipu/graph.ts";
import { checkedIri } from "../../quipu/iri.ts";
import { addFacts, type Nodes } from "../../quipu/vocabulary.ts";
import { isPublicKey } from "../../seal/ed25519.ts";
import { isWeakKey } from "../../seal/is_weak_key.ts";
import { workflowIri } from "../iris.ts";
import { KEY_IRI_PREFIX, type Registration } from "../keys/registration.ts";

/** Reads the usable keys of an identity graph. Others write there too, so one bad registration spoils no other. */
export async function readRegistrations(graph: Graph, identityIri: string): Promise<Registration[]> {
  const nodes = await graph.readRegistrations(checkedIri(identityIri));
  return Array.from(nodes.values()).flatMap(({ type, verifier: [agent, ...others] = [], publicKey = [], attests }) => {
    if (agent === undefined || others.length > 0 || !type?.includes("VerifierRegistration")) return [];
    return publicKey.map((hex) => hex.toLowerCase()).filter((key) => isPublicKey(key) && !isWeakKey(key)).map((key) => {
      // A position that is no number retires the key from the start.
      const seqs = nodes.get(KEY_IRI_PREFIX + key)?.retiredAtSeq?.map((seq) => Number(seq) || -Infinity);
      return { agent, key, attests, retiredAtSeq: seqs && Math.min(...seqs) };
    });
  });
}

/** The subject under which the embedded graph holds a registration. */
export function registrationIri({ agent, key }: Registration): string {
  return `urn:shuttle:registration:${encodeURIComponent(agent)}/${key}`;
}

/**
 * States registrations as facts.
 * @throws {Failure} `bad_request` when one attests something that is no IRI.
 */
export function registrationNodes(registrations: readonly Registration[], namespace: string): Nodes {
  const nodes: Nodes = new Map();
  for (const registration of registrations) {
    const { agent, key, attests = [workflowIri(namespace, "*")], retiredAtSeq } = registration;
    const facts = { verifier: [agent], publicKey: [key], attests: attests.map(checkedIri) };
    addFacts(nodes, registrationIri(registration), { type: ["VerifierRegistration"], ...facts });
    if (retiredAtSeq !== undefined) addFacts(nodes, KEY_IRI_PREFIX + key, { retiredAtSeq: [String(retiredAtSeq)] });
  }
  return nodes;
}

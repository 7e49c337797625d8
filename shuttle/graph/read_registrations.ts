import type { Graph } from "../../quipu/graph.ts";
import { checkedIri } from "../../quipu/iri.ts";
import { isPublicKey } from "../../seal/ed25519.ts";
import { isWeakKey } from "../../seal/is_weak_key.ts";
import { KEY_IRI_PREFIX, type Registration } from "../keys/registration.ts";

/** Reads the usable keys of an identity graph. Other programs write there too, so a bad registration is skipped. */
export async function readRegistrations(graph: Graph, identityIri: string): Promise<Registration[]> {
  const nodes = await graph.readRegistrations(checkedIri(identityIri));
  return Array.from(nodes.values()).flatMap(({ type, verifier: [agent, ...others] = [], publicKey = [], attests }) => {
    if (agent === undefined || others.length > 0 || !type?.includes("VerifierRegistration")) return [];
    return publicKey.map((hex) => hex.toLowerCase()).filter((key) => isPublicKey(key) && !isWeakKey(key)).map((key) => {
      // A position that is not a number retires the key from the start.
      const seqs = nodes.get(KEY_IRI_PREFIX + key)?.retiredAtSeq?.map((seq) => Number(seq) || -Infinity);
      return { agent, key, attests, retiredAtSeq: seqs && Math.min(...seqs) };
    });
  });
}

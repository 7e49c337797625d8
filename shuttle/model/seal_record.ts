import { Failure } from "../../host/failure.ts";
import { isPublicKey, type SigningKey, verifySignature } from "../../seal/ed25519.ts";
import { canonical, isObject, type JsonObject } from "../../seal/json.ts";
import { digest } from "../../seal/sha256.ts";
import { asciiOnly, encodeLine } from "./encode_line.ts";
import { runIri } from "./iris.ts";
import type { RunRecord, Seal } from "./record.ts";

/** The newest seal that this program knows. */
export const SEAL_VERSION = 1;

const TRANSITION_FIELDS = 7;
const SEAL_DOMAIN = "heddle-seal-v1|";

/** Returns the message that shuttle's own `signature` field signs. A cancel has none. */
export function upstreamMessage(record: RunRecord, namespace: string): string | undefined {
  const iri = runIri(namespace, record.run);
  if (record.type === "cancel") return undefined;
  if (record.type === "transition") {
    return `shuttle-transition-v1|${iri}|${record.step}|${record.from}|${record.to}|${record.at}|${record.agent}`;
  }
  const fields = [iri, record.definition, record.state, record.at, record.agent];
  return `shuttle-start-v1|${asciiOnly(JSON.stringify(fields))}`;
}

/** Returns the message that a seal signs: the whole record in canonical form, without the seal's own signature. */
export function sealMessage(record: JsonObject): string {
  const body = isObject(record.seal) ? { ...record, seal: { ...record.seal, signature: undefined } } : record;
  try {
    return SEAL_DOMAIN + canonical(body);
  } catch {
    // Other programs can write a record that has no canonical form. It cannot have been signed, but still needs a hash.
    return encodeLine(body);
  }
}

/**
 * Returns the hash of a record, from its {@link sealMessage}. An unsealed record of a run names no predecessor, so its
 * hash includes `previous`. The first seal after it then covers all the older history.
 */
export function recordHash(record: JsonObject, previous: string | null, message: string = sealMessage(record)): string {
  return digest(record.seal === undefined ? (previous ?? "") + message : message);
}

/** Returns why a record's `seal` cannot be checked at all, or `undefined` if it is well formed. */
export function sealShapeProblem(seal: unknown): string | undefined {
  if (isObject(seal) && typeof seal.version === "number" && seal.version > SEAL_VERSION) {
    return `its seal is version ${seal.version}, and this program knows version ${SEAL_VERSION}; upgrade Heddle`;
  }
  return isObject(seal) && seal.version === SEAL_VERSION && isPublicKey(seal.key) ? undefined : "its seal is malformed";
}

/**
 * Returns the seal of a definition, valid or not. A definition that predates seals may use the key `seal` for something
 * else, which is ignored.
 */
export function definitionSeal({ seal }: JsonObject): Seal | undefined {
  // The other fields are not checked here. Rely on them only after `isSealValid`.
  return isObject(seal) && typeof seal.version === "number" && isPublicKey(seal.key) ? seal as Seal : undefined;
}

/** Returns whether a record's seal was signed by the key that it names. It does not check whose key that is. */
export async function isSealValid(record: JsonObject): Promise<boolean> {
  if (sealShapeProblem(record.seal) !== undefined) return false;
  // The shape was checked on the line above.
  const { key, signature } = record.seal as Seal;
  return await verifySignature(key, sealMessage(record), signature);
}

/**
 * Adds shuttle's own signature to a new record. Call it before sealing, because the seal covers that signature.
 * @throws {Failure} `bad_request` when a name from an older log would make the message ambiguous.
 */
export async function signUpstream(record: RunRecord, key: SigningKey, namespace: string): Promise<void> {
  const message = upstreamMessage(record, namespace);
  if (record.type === "transition" && message?.split("|").length !== TRANSITION_FIELDS) {
    const what =
      `run '${record.run}': a name in this step contains '|', so it cannot be signed; \`cancel\` ends the run`;
    throw new Failure("bad_request", what);
  }
  if (message !== undefined) record.signature = await key.sign(message);
}

/** Seals a new record. Its hash is known at once, so the next record need not wait for `signed`. */
export function sealRecord(
  record: JsonObject,
  key: SigningKey,
  place: Pick<Seal, "position" | "previous" | "definition" | "at">,
): { hash: string; signed: Promise<void> } {
  const seal: Seal = { version: SEAL_VERSION, key: key.publicKey, ...place };
  record.seal = seal;
  const message = SEAL_DOMAIN + canonical(record);
  return { hash: digest(message), signed: key.sign(message).then((signature) => void (seal.signature = signature)) };
}

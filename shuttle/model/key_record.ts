// `key` records: the rotation of a key, and the operator's list of what was written before the operator signed things.
import { isPublicKey, type SigningKey, verifySignature } from "../../seal/ed25519.ts";
import { asText, canonical, isObject, type JsonObject } from "../../seal/json.ts";
import type { Entry, Seal } from "./record.ts";
import { isSealValid, recordHash, sealRecord } from "./seal_record.ts";

/** The name of the key that signs definitions, rotations and checkpoints. No agent can be called this. */
export const OPERATOR = "heddle/operator";

/** A `key` record whose seal is valid. Whether it is trusted depends on who the operator is. */
export interface KeyRecord {
  seq: number;
  hash: string;
  agent: string;
  /** The agent's key from here on. */
  key: string;
  retires: string[];
  /** Whether it is at the seq that it was sealed for. A copy that is appended later is not. */
  isInPlace: boolean;
  /** The key that signed it as the operator, if that signature is valid. */
  operator?: string;
  /** The hashes of the unsigned records that it accepts, by seq. */
  adopts?: JsonObject;
}

/** What a machine knows about a log's operator from outside that log. */
export interface TrustRoots {
  /** The operator's public keys. If there are none, the first operator's key in the log is trusted instead. */
  keys: readonly { key: string; retiredAtSeq?: number }[];
  /** Whether the log is known to have been upgraded, so that an unsigned record cannot pass for an old one. */
  isUpgraded: boolean;
}

/** The roots of a machine that knows nothing of the log. */
export const NO_ROOTS: TrustRoots = { keys: [], isUpgraded: false };

type Place = Pick<Seal, "key" | "position" | "previous">;

function operatorMessage({ agent, at, retires }: JsonObject, { key, position, previous }: Place): string {
  return `heddle-rotation-v1|${canonical({ agent, at, retires, key, position, previous })}`;
}

/**
 * Seals a `key` record for the end of a log, with the key that it introduces. If `operator` is given, that key signs
 * the record first.
 */
export async function sealKeyRecord(
  record: JsonObject,
  { key, operator }: { key: SigningKey; operator?: SigningKey },
  { records: position, head: previous }: { records: number; head: string },
): Promise<void> {
  if (operator !== undefined) {
    const signature = await operator.sign(operatorMessage(record, { key: key.publicKey, position, previous }));
    record.operator = { key: operator.publicKey, signature };
  }
  await sealRecord(record, key, { position, previous, definition: null }).signed;
}

/** Checks the signatures of a `key` record. Returns `undefined` if its seal is invalid. */
export async function readKeyRecord({ seq, record }: Entry): Promise<KeyRecord | undefined> {
  if (record.type !== "key" || !await isSealValid(record)) return undefined;
  // A valid seal has this shape.
  const seal = record.seal as Seal;
  const { key, signature } = isObject(record.operator) ? record.operator : {};
  const isSigned = isPublicKey(key) && await verifySignature(key, operatorMessage(record, seal), signature);
  return {
    seq,
    hash: recordHash(record, null),
    agent: asText(record.agent),
    key: seal.key,
    retires: Array.isArray(record.retires) ? record.retires.filter(isPublicKey) : [],
    isInPlace: seal.position === seq,
    operator: isSigned ? key : undefined,
    adopts: isObject(record.adopts) ? record.adopts : undefined,
  };
}

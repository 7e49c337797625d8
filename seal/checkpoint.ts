import { Failure } from "../host/failure.ts";
import { isPublicKey, type SigningKey } from "./ed25519.ts";
import { canonical, isObject, type Json, parseStrict } from "./json.ts";
import { isSelfSigned, signDocument } from "./signed_document.ts";

/** The end of one hash chain: the chain's id, its number of records, and the hash of the last. */
export type ChainHead = { id: string; records: number; head: string };

/**
 * The operator's signed statement of where the gate's evidence and the workflow log ended. Either is null if it did not
 * exist.
 */
export type Checkpoint = {
  type: typeof TYPE;
  version: number;
  at: string;
  gate: ChainHead | null;
  workflows: ChainHead | null;
  /**
   * Absent from checkpoints made by 0.1.0. Only those can prove that an unsigned definition predates signed
   * definitions.
   */
  definitions?: "signed";
  key: string;
  signature: string;
};

const TYPE = "heddle-checkpoint";
const VERSION = 1;

/** Signs a checkpoint. */
export function signCheckpoint(
  facts: Pick<Checkpoint, "at" | "gate" | "workflows">,
  key: SigningKey,
): Promise<Checkpoint> {
  return signDocument(TYPE, { ...facts, definitions: "signed" } as const, key);
}

/** Whether a checkpoint was signed by the key that it names. */
export function isCheckpointValid(checkpoint: Checkpoint): Promise<boolean> {
  return isSelfSigned(checkpoint);
}

/**
 * Reads one checkpoint in any layout, or several with one on each line.
 * @throws {Failure} `bad_request` when there is none or one is malformed; `newer_format` for a later version.
 */
export function parseCheckpoints(text: string, fileName: string): Checkpoint[] {
  const whole = tryParse(text);
  if (whole !== undefined) return [toCheckpoint(whole, fileName)];
  const checkpoints = text.split(/\r\n?|\n/).flatMap((line, at) =>
    line.trim() === "" ? [] : toCheckpoint(tryParse(line), `${fileName}:${at + 1}`)
  );
  if (checkpoints.length === 0) throw new Failure("bad_request", `${fileName} holds no checkpoint`);
  return checkpoints;
}

function tryParse(text: string): Json | undefined {
  try {
    const value = parseStrict(text.trim());
    // A value with no canonical form, such as a lone surrogate, cannot have been signed.
    canonical(value);
    return value;
  } catch {
    return undefined;
  }
}

function toCheckpoint(value: Json | undefined, place: string): Checkpoint {
  const { type, version } = isObject(value) ? value : {};
  if (type === TYPE && typeof version === "number" && version > VERSION) {
    throw new Failure("newer_format", `${place} is a version ${version} checkpoint; upgrade Heddle to read it`);
  }
  if (isCheckpoint(value)) return value;
  const advice = value === undefined || Array.isArray(value) ? "; put each on one line, with nothing else" : "";
  throw new Failure("bad_request", `${place} is not a checkpoint, as \`heddle checkpoint\` prints one${advice}`);
}

function isCheckpoint(value: Json | undefined): value is Checkpoint {
  if (!isObject(value) || value.type !== TYPE || value.version !== VERSION) return false;
  const isHead = (half: Json | undefined): boolean =>
    half === null ||
    (isObject(half) && typeof half.id === "string" && Number.isSafeInteger(half.records) &&
      typeof half.head === "string");
  return typeof value.at === "string" && isPublicKey(value.key) && isHead(value.gate) && isHead(value.workflows);
}

// @ts-types="@types/n3"
import { Parser, type Quad } from "n3";
import { Failure, messageOf } from "../../host/failure.ts";
import { type Property, spellings } from "../../quipu/vocabulary.ts";
import { isPublicKey } from "../../seal/ed25519.ts";
import { isWeakKey } from "../../seal/is_weak_key.ts";
import { isObject, type Json } from "../../seal/json.ts";
import { parseJsonc } from "../../seal/jsonc.ts";
import { parsePasskey } from "../../seal/passkey.ts";
import { KEY_IRI_PREFIX, KEY_LIST_VERSION, type Registration, RETIRED_AT_SEQ } from "./registration.ts";

/** The largest allowed file of public keys. */
export const MAX_KEYS_FILE_BYTES = 16 << 20;

/**
 * Parses public keys: the concatenated output of `keys init` and `keys rotate`, or that of `keys list --json`. A JSON
 * file can also contain `approvers`, as a policy file does. An approver's key can be a passkey.
 * @throws {Failure} `bad_request` when it contains none, or one that is malformed, weak or not confirmed.
 */
export function parseRegistrations(text: string, fileName: string): Registration[] {
  try {
    const registrations = /^\s*[{/]/.test(text) ? fromJson(parseJsonc(text, fileName).value) : fromTurtle(text);
    if (registrations.length === 0) throw new Error("it registers no key");
    for (const { agent, key } of registrations) {
      if (!agent.isWellFormed()) throw new Error("an agent's name contains half of a surrogate pair");
      if (parsePasskey(key) !== undefined) continue;
      if (!isPublicKey(key)) throw new Error(`the key of '${agent}' is not 64 hex digits`);
      if (isWeakKey(key)) throw new Error(`the key of '${agent}' is weak or invalid, and would prove nothing`);
    }
    return registrations;
  } catch (cause) {
    throw new Failure("bad_request", `cannot use the keys in '${fileName}': ${messageOf(cause)}`, { cause });
  }
}

/** Normalises a public key for comparison. Hex may be written in either case, and a passkey in only one. */
function normalised(key: string): string {
  return parsePasskey(key) === undefined ? key.toLowerCase() : key;
}

function fromJson(file: Json): Registration[] {
  if (!isObject(file) || !isObject(file.approvers)) return fromKeyList(file);
  const approvers = Object.entries(file.approvers).flatMap(([agent, keys]) =>
    [keys].flat().map((key) => ({ agent, key: normalised(typeof key === "string" ? key : "") }))
  );
  return file.keys === undefined ? approvers : [...fromKeyList(file), ...approvers];
}

function fromKeyList(list: Json): Registration[] {
  if (!isObject(list) || list.version !== KEY_LIST_VERSION || !Array.isArray(list.keys)) {
    throw new Error(`it is not a version ${KEY_LIST_VERSION} key list, as \`keys list --json\` prints`);
  }
  return list.keys.map((item) => {
    const { agent, key, confirmed, retired_at_seq: seq = null } = isObject(item) ? item : {};
    if (typeof agent !== "string" || typeof key !== "string" || (seq !== null && typeof seq !== "number")) {
      throw new Error("each key needs an 'agent', a 'key' and, if it is retired, a number in 'retired_at_seq'");
    }
    if (confirmed === false) {
      throw new Error(
        `only the log names key ${key} for '${agent}', and anyone who can write the log could have put it there. ` +
          `Ask its owner, then set "confirmed" to true or delete the entry`,
      );
    }
    return { agent, key: normalised(key), retiredAtSeq: seq ?? undefined };
  });
}

/** Blanks the two lines that `keys init` and `keys rotate` print before their Turtle. */
export function turtleOf(printed: string): string {
  return printed.replace(/^\ufeff?[ \t]*(agent|public key): .*/gm, "");
}

function fromTurtle(text: string): Registration[] {
  const quads: Quad[] = new Parser().parse(turtleOf(text));
  const subjects = Map.groupBy(quads, ({ subject }) => subject.value);
  const valuesOf = (subject: string, ...predicates: string[]): string[] => {
    const found = subjects.get(subject)?.filter(({ predicate }) => predicates.includes(predicate.value));
    return [...new Set(found?.map(({ object }) => object.value))];
  };
  return [...subjects.keys()].flatMap((subject) => {
    const term = (name: Property): string[] => valuesOf(subject, ...spellings(name));
    const [[agent, ...others], keys, attests] = [term("verifier"), term("publicKey"), term("attests")];
    if (agent === undefined && keys.length === 0) return [];
    if (agent === undefined || others.length > 0 || keys.length === 0) {
      throw new Error(`<${subject}> needs one verifier and a publicKey`);
    }
    return keys.map((hex) => {
      const key = normalised(hex);
      const seqs = valuesOf(KEY_IRI_PREFIX + key, RETIRED_AT_SEQ);
      if (!seqs.every((seq) => /^\d+$/.test(seq))) throw new Error(`a retiredAtSeq of '${agent}' is not a number`);
      const retiredAtSeq = seqs.length > 0 ? Math.min(...seqs.map(Number)) : undefined;
      return { agent, key, attests: attests.length > 0 ? attests : undefined, retiredAtSeq };
    });
  });
}

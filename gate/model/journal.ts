// The journal stores each call's arguments. Evidence has only an entry's digest, which cannot be used to confirm a
// guess once the entry and its salt are erased.
import { hasInexactNumber, type Json, type JsonObject, parseExact } from "../../seal/json.ts";
import { digest, randomHex } from "../../seal/sha256.ts";
import { type Call, destinationsOf } from "./call.ts";
import { type EffectName, effectNames } from "./effect.ts";
import { findSecrets, isSecretName } from "./find_secrets.ts";
import type { Lease } from "./rows.ts";

/** The text that replaces a secret. */
export const MASK = "[masked]";
/** The most characters that are kept of one value. */
export const MAX_VALUE_CHARS = 8192;
/** About the most characters that are kept of one call. */
export const MAX_ENTRY_CHARS = 65_536;
/** The most paths that an entry lists as masked, and as cut. */
export const MAX_NOTES = 64;
/** How far past a cut the text is searched, so that a secret that lies across the cut is still recognised. */
const LOOKAHEAD_CHARS = 4096;
/** How much of each value is kept even when the entry is full, so that long values cannot push a short one out. */
const MIN_VALUE_CHARS = 256;
const MAX_NAME_CHARS = 256;
const MAX_ORDINARY_CHARS = 32;
const MAX_VALUES = 2048;
const MAX_CONTEXT_WORDS = 16;
const MAX_DESCRIPTIONS = 8;
const SALT_BYTES = 16;

/** How long an agent's calls are kept, and the names of further fields to mask. */
export type JournalPolicy = NonNullable<Lease["journal"]>;

/** The journal's copy of one call. */
export interface JournalEntry {
  readonly salt: string;
  readonly args?: JsonObject;
  readonly cwd?: string;
  readonly dest?: string[];
  readonly mcp?: true;
  /** Absent when the call was not analysed. */
  readonly effects?: EffectName[];
  /** The effects in words. They quote the arguments, so they are left out when anything was masked. */
  readonly does?: string[];
  /** The paths of the values in which something was masked, such as `args.headers.Authorization`. */
  readonly masked?: string[];
  /**
   * The values that were cut, each with its length in characters or members. A text also has the digest of the salt
   * followed by the whole of it, unless a secret was found in it, which the digest would let someone guess.
   */
  readonly cut?: { path: string; length: number; digest?: string }[];
  /**
   * What an audit needs to match the entry to the digest of the review that the call used. Set only if nothing was
   * masked or cut, because it would let a masked secret be guessed.
   */
  readonly review?: { salt: string; incidental?: string[] };
}

/** An entry as it is stored, under the seq of its decision. */
export interface JournalRow {
  readonly seq: number;
  readonly agentId: string;
  readonly expiresAt: number;
  /** The entry as JSON. The decision contains the digest of this text. */
  readonly json: string;
}

/**
 * Returns an agent's journal policy: the nearest lease's retention time, and the masked fields of every lease.
 * Undefined means that no journal is kept.
 */
export function journalPolicyOf(lineage: readonly Lease[]): JournalPolicy | undefined {
  let policy: JournalPolicy | undefined;
  for (const { journal } of lineage) {
    if (policy === undefined) policy = journal;
    else if (journal?.mask !== undefined) policy = { ...policy, mask: [...policy.mask ?? [], ...journal.mask] };
  }
  return policy;
}

/** Whether an entry has the call exactly as it was made, so that rules can be evaluated on it again. */
export function isWhole({ masked, cut }: Pick<JournalEntry, "masked" | "cut">): boolean {
  return masked === undefined && cut === undefined;
}

/** Makes a call's entry, as JSON, with its secrets masked and its long values cut. */
export function writeEntry(call: Call, policy: JournalPolicy, reviewSalt?: string): string {
  const { arguments: args, exactArguments, cwd, effects = [] } = call;
  const salt = nextSalt();
  const scrubber = new Scrubber(salt, policy.mask ?? []);
  const exact = exactArguments && hasInexactNumber(args) ? parseExact(exactArguments()) : args;
  return JSON.stringify({
    salt,
    cwd: cwd && scrubber.scrub(cwd, "cwd"),
    args: exact && scrubber.scrub(exact, "args"),
    dest: call.dest && scrubber.scrub(destinationsOf(call), "dest"),
    mcp: call.mcp || undefined,
    effects: call.effects && effectNames(effects),
    does: effects.length > 0 && scrubber.masked === undefined
      ? new Scrubber(salt, []).scrub(effects.slice(0, MAX_DESCRIPTIONS).map(({ does }) => does), "does")
      : undefined,
    masked: scrubber.masked,
    cut: scrubber.cut,
    review: reviewSalt && isWhole(scrubber) ? { salt: reviewSalt, incidental: call.incidental } : undefined,
  });
}

let salts = "";

/** Returns a random salt from a batch. Asking the system for each salt would cost as much as the rest of an entry. */
function nextSalt(): string {
  if (salts === "") salts = randomHex(SALT_BYTES * 256);
  const salt = salts.slice(0, SALT_BYTES * 2);
  salts = salts.slice(SALT_BYTES * 2);
  return salt;
}

const ordinaryNames = new Set<string>();

/**
 * Whether a field's name is short, contains no secret and is not a secret's name. Such names are cached, since calls
 * reuse the same few.
 */
function isOrdinaryName(name: string): boolean {
  if (ordinaryNames.has(name)) return true;
  if (name.length > MAX_ORDINARY_CHARS || isSecretName(name) || findSecrets(name).length > 0) return false;
  if (ordinaryNames.size < MAX_VALUES) ordinaryNames.add(name);
  return true;
}

/** Returns the words before a flag or its value in a list, which show whether a flag such as `-p` is a password. */
function contextOf(words: readonly unknown[], at: number): string {
  const isFlag = (word: unknown): boolean => typeof word === "string" && word.startsWith("-");
  if (at === 0 || !(isFlag(words[at]) || isFlag(words[at - 1]))) return "";
  const before = words.slice(Math.max(0, at - MAX_CONTEXT_WORDS), at);
  return before.map((word) => typeof word === "string" && /^[\w./-]{1,64}$/.test(word) ? `${word} ` : "x ").join("");
}

/** Copies the values of one call, and notes what it masks and cuts. */
class Scrubber {
  masked: JournalEntry["masked"];
  cut: JournalEntry["cut"];
  readonly #salt: string;
  readonly #fields: readonly string[];
  #charsLeft = MAX_ENTRY_CHARS;
  #valuesLeft = MAX_VALUES;

  constructor(salt: string, fields: readonly string[]) {
    this.#salt = salt;
    this.#fields = fields;
  }

  scrub(value: unknown, path: string, isSecret = false, context = ""): unknown {
    this.#valuesLeft--;
    // The runtime has JSON.isRawJSON, and the compiler does not know it yet.
    const isLeaf = typeof value !== "object" || value === null || Reflect.get(JSON, "isRawJSON")(value);
    if (isLeaf && isSecret && value !== null && value !== undefined && typeof value !== "boolean") {
      this.#noteMasked(path);
      return MASK;
    }
    if (isLeaf) return typeof value === "string" ? this.#text(value, path, MAX_VALUE_CHARS, context) : value;
    const isList = Array.isArray(value);
    // With no prototype, a member named `__proto__` is a member like any other. Such an object is slow, though.
    const copy = isList ? [] : Object.hasOwn(value, "__proto__") ? Object.create(null) : {};
    // A list may be a command's words, and an object one header or variable: `{ name: "API_TOKEN", value: "…" }`.
    let label: Json | undefined = isList ? undefined : Reflect.get(value, "name") ?? Reflect.get(value, "key");
    for (const key of isList ? value.keys() : Object.keys(value)) {
      if (this.#valuesLeft <= 0) {
        this.#noteCut(path, isList ? value.length : Object.keys(value).length);
        break;
      }
      const member = Reflect.get(value, key);
      const isOrdinary = typeof key !== "string" || isOrdinaryName(key);
      const name = isOrdinary ? key : this.#text(key, path, MAX_NAME_CHARS);
      const isLabelled = (isList || key === "value") && typeof label === "string" && this.#isSecret(label);
      const isMemberSecret = isSecret || isLabelled ||
        (!isList && (!isOrdinary || this.#fields.length > 0) && this.#isSecret(`${key}`));
      copy[name] = this.scrub(member, `${path}.${name}`, isMemberSecret, isList ? contextOf(value, Number(key)) : "");
      if (isList) label = typeof member === "string" && /^--?[\w-]+$/.test(member) ? member : undefined;
    }
    return copy;
  }

  #isSecret(name: string): boolean {
    if (name.length > MAX_NAME_CHARS) return false;
    return isSecretName(name) || this.#fields.some((field) => field.toLowerCase() === name.toLowerCase());
  }

  #text(text: string, path: string, maxChars: number, context = ""): string {
    const end = Math.min(text.length, maxChars, Math.max(this.#charsLeft, MIN_VALUE_CHARS));
    this.#charsLeft -= end;
    let [kept, at] = ["", 0];
    const searched = text.slice(0, end + LOOKAHEAD_CHARS);
    const spans = findSecrets(searched);
    if (spans.length === 0 && context === "" && end === text.length) return text;
    for (const [from, to] of context === "" ? [] : findSecrets(context + searched)) {
      if (from >= context.length) spans.push([from - context.length, to - context.length]);
    }
    for (const [from, to] of spans.sort(([one], [other]) => one - other)) {
      if (from >= end) break;
      if (from > at || kept === "") kept += text.slice(at, from) + MASK;
      at = Math.max(at, to);
    }
    if (kept !== "") this.#noteMasked(path);
    kept += text.slice(at, end);
    if (end === text.length) return kept;
    this.#noteCut(path, text.length, spans.length === 0 ? text : undefined);
    return `${kept}…`;
  }

  #noteMasked(path: string): void {
    if ((this.masked ??= []).length < MAX_NOTES) this.masked.push(path.slice(0, MAX_NAME_CHARS));
  }

  #noteCut(path: string, length: number, text?: string): void {
    if ((this.cut ??= []).length >= MAX_NOTES) return;
    this.cut.push({ path: path.slice(0, MAX_NAME_CHARS), length, digest: text && digest(this.#salt + text) });
  }
}

// Defines which stored state grants authority. Each change to such a row is noted in evidence as the row's digest
// before and after, and an audit compares those notes with each other and with the store. `before` is taken from the
// row as it was read, so an edit made outside the gate still shows after the gate has written that row again.
import { sortedJson } from "../../seal/json.ts";
import { sha256Hex } from "../../seal/sha256.ts";
import { asStored, type Kind, KINDS, parseRow, type Row } from "./rows.ts";

/** The fields that a digest does not cover in full. Each maps to a function that returns the part to cover, if any. */
type Exceptions<K extends Kind> = { readonly [Field in keyof Row<K>]?: (row: Row<K>) => unknown };

const DAY_SECS = 86_400;
const unchecked = (): undefined => undefined;

/**
 * What the digest of each kind of row leaves out. `"none"` exempts a kind that grants nothing, or that most admissions
 * write. Digests are kept for ever, so a new field must have no default, and the way that a released field is hashed
 * must not change.
 */
const AUTHORITY: { readonly [K in Kind]: Exceptions<K> | "none" } = {
  gate: {},
  lease: {
    updatedAt: unchecked,
    clips: ({ clips }) => clips.map(({ tool }) => tool).join("\n"),
    // Each call moves an unsupervised lease's expiry, so only its day is noted.
    expiresAt: ({ expiresAt, supervisionRoot }) => supervisionRoot ? expiresAt : Math.floor(expiresAt / DAY_SECS),
  },
  rules: {},
  policy: {},
  binding: {},
  workflow: {},
  // Admissions write the counts, and an audit counts the calls of each visit from their decisions instead.
  run: { calls: unchecked },
  grant: { lapsed: unchecked },
  credential: { lapsed: unchecked },
  review: {},
  pin: {},
  pinnedServer: {},
  segment: {},
  approver: {},
  rate: "none",
  call: "none",
  reviewQueue: "none",
  // A digest of this row would let short arguments be guessed.
  reviewArguments: "none",
};

/** The kinds of row that an audit checks. */
export const CHECKED_KINDS: readonly Kind[] = KINDS.filter(isChecked);

/** Used in place of the digest of a row that cannot be read. */
export const DAMAGED = "damaged";

/** One change to a row: its {@link rowKey}, and its digest before and after, or `null` where there is no row. */
export type RowNote = [key: string, before: string | null, after: string | null];

/** The most notes in one record. */
export const NOTES_PER_RECORD = 256;

const DIGEST_CHARS = 32;
const digests = new WeakMap<Row, string>();

/** Whether changes to a kind of row are noted in evidence. */
export function isChecked(kind: Kind): boolean {
  return AUTHORITY[kind] !== "none";
}

/** Returns the key that identifies a row in evidence. */
export function rowKey(kind: Kind, id: string): string {
  return `${kind} ${id}`;
}

/** Splits a {@link rowKey} into its kind and id. The kind may be one that this version does not know. */
export function splitRowKey(key: string): { kind: string; id: string } {
  const at = key.indexOf(" ");
  return { kind: key.slice(0, at), id: key.slice(at + 1) };
}

/** Checks, without hashing, that a change leaves a row's digest the same. It may return false for equal digests. */
export function isKnownUnchanged(kind: Kind, before: Row | undefined, after: Row | undefined): boolean {
  if (before === undefined || after === undefined) return before === after;
  const exceptions = exceptionsOf(kind);
  for (const field in after) {
    if (Reflect.get(before, field) === Reflect.get(after, field)) continue;
    const part = exceptions[field];
    if (part === undefined || part(before) !== part(after)) return false;
  }
  for (const field in before) if (!(field in after)) return false;
  return true;
}

/** Returns the digest of the parts of a row that grant authority, or `null` for no row. */
export function rowDigest(kind: Kind, row: Row | undefined): string | null {
  if (row === undefined) return null;
  return digests.getOrInsertComputed(row, () => {
    const stored = asStored(kind, row);
    return stored === undefined ? DAMAGED : hash(kind, stored);
  });
}

/** Returns the digest of a row's stored JSON, and the parsed row unless it is damaged. */
export function digestStored(kind: Kind, id: string, json: string): { digest: string; row?: Row } {
  try {
    const row = parseRow(kind, id, json);
    return { digest: hash(kind, row), row };
  } catch {
    return { digest: DAMAGED };
  }
}

function hash(kind: Kind, row: Row): string {
  const checked = { ...row };
  for (const [field, part] of Object.entries(exceptionsOf(kind))) Reflect.set(checked, field, part?.(row));
  return sha256Hex(sortedJson(checked)).slice(0, DIGEST_CHARS);
}

function exceptionsOf(kind: Kind): Partial<Record<string, (row: Row) => unknown>> {
  // The compiler cannot follow `kind` from the table to the row.
  return AUTHORITY[kind] as ReturnType<typeof exceptionsOf>;
}

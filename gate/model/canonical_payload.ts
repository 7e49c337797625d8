import { canonical, isObject, type Json, type JsonObject } from "../../seal/json.ts";

/** More than any kind of record has, and few enough to sort by insertion. */
const MAX_FIELDS = 32;

/**
 * Returns the same text as {@link canonical}, in a third of the time for the usual payload: a few named strings and
 * numbers. RFC 8785 writes those as `JSON.stringify` does, so it is enough to sort the names.
 */
export function canonicalPayload(payload: JsonObject): string {
  if (!isObject(payload)) return canonical(payload);
  const names: string[] = [];
  for (const name in payload) {
    const value = payload[name];
    if (value === undefined) continue;
    if (!isPlain(name, value) || names.length === MAX_FIELDS) return canonical(payload);
    let at = names.length;
    for (let before; at > 0 && (before = names[at - 1] ?? "") > name; at--) names[at] = before;
    names[at] = name;
  }
  const sorted: JsonObject = {};
  for (const name of names) sorted[name] = payload[name];
  return JSON.stringify(sorted);
}

/**
 * Whether a field can take the fast path. An object would reorder a numeric name and drop `__proto__`. Both sort before
 * "a", so they are excluded.
 */
function isPlain(name: string, value: Json): boolean {
  return name >= "a" && name.isWellFormed() &&
    (typeof value === "string" ? value.isWellFormed() : Number.isFinite(value));
}

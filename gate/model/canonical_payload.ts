import { canonical, isObject, type Json, type JsonObject } from "../../seal/json.ts";

/** More than any kind of record has, and few enough to sort by insertion. */
const MAX_FIELDS = 32;
const MAX_DEPTH = 8;

/**
 * Returns the same text as {@link canonical}, in a third of the time for the usual payload: small objects and lists of
 * strings and numbers. RFC 8785 writes those as `JSON.stringify` does, so it is enough to sort the names.
 */
export function canonicalPayload(payload: JsonObject): string {
  const sorted = sortedCopy(payload, MAX_DEPTH);
  return sorted === undefined ? canonical(payload) : JSON.stringify(sorted);
}

/** Copies a value with each object's names in order. Returns `undefined` if any part needs the general method. */
function sortedCopy(value: Json | undefined, depthLeft: number): Json | undefined {
  if (typeof value === "string") return value.isWellFormed() ? value : undefined;
  if (typeof value === "number") return Number.isFinite(value) ? value : undefined;
  if (typeof value === "boolean" || value === null) return value;
  if (depthLeft === 0) return undefined;
  if (Array.isArray(value)) {
    const items: Json[] = [];
    for (const item of value) {
      const copy = sortedCopy(item, depthLeft - 1);
      if (copy === undefined) return undefined;
      items.push(copy);
    }
    return items;
  }
  if (!isObject(value)) return undefined;
  const names: string[] = [];
  for (const name in value) {
    if (value[name] === undefined) continue;
    // An object would reorder a numeric name and drop `__proto__`. Both sort before "a".
    if (name < "a" || !name.isWellFormed() || names.length === MAX_FIELDS) return undefined;
    let at = names.length;
    for (let before; at > 0 && (before = names[at - 1] ?? "") > name; at--) names[at] = before;
    names[at] = name;
  }
  const sorted: JsonObject = {};
  for (const name of names) if ((sorted[name] = sortedCopy(value[name], depthLeft - 1)) === undefined) return undefined;
  return sorted;
}

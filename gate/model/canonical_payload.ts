import { canonical, isObject, type Json, type JsonObject } from "../../seal/json.ts";

/** More than any kind of record has, and few enough to sort by insertion. */
const MAX_FIELDS = 32;

/**
 * The same text as {@link canonical}, in a third of the time for the usual payload: a few named strings and numbers.
 * RFC 8785 spells those as `JSON.stringify` does, so it is enough to put the names in order.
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

/** An object would move a name that is a number, and drop `__proto__`. Both sort before "a". */
function isPlain(name: string, value: Json): boolean {
  return name >= "a" && name.isWellFormed() &&
    (typeof value === "string" ? value.isWellFormed() : Number.isFinite(value));
}

import canonicalize from "canonicalize";
import { Failure, messageOf } from "../host/failure.ts";

/** Any JSON value. */
export type Json = null | boolean | number | string | Json[] | JsonObject;

/** A JSON object. A member that is `undefined` is left out when it is written. */
export interface JsonObject {
  [key: string]: Json | undefined;
}

/** Deeper than any real message, and shallow enough for every recursive reader behind us. */
export const MAX_JSON_DEPTH = 256;

/** Whether a value is a JSON object, and not null or an array. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A value that should have been text, as text. `String()` throws on an object that has the key `toString`. */
export function asText(value: Json | undefined): string {
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/**
 * The RFC 8785 form of a value.
 * @throws {Error} on a lone surrogate or a number that is not finite.
 */
export function canonical(value: Json | object): string {
  return canonicalize(value) ?? "null";
}

/** Compact JSON that does not depend on the order of keys. Unlike {@link canonical}, it takes any string. */
export function sortedJson(value: Json): string {
  const sort = (_key: string, member: unknown): unknown =>
    isObject(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => a < b ? -1 : 1)) : member;
  return JSON.stringify(value, sort);
}

/**
 * Parses JSON that every reader would read alike: no key repeats, however it is spelt.
 * @throws {Failure} `bad_request` on bad syntax, a repeated key or nesting past {@link MAX_JSON_DEPTH}.
 */
export function parseStrict(text: string): Json {
  const writtenKeys = countWrittenKeys(text);
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Failure("bad_request", `not JSON: ${messageOf(error).replace(/\s+/g, " ")}`);
  }
  if (countKeys(value) !== writtenKeys) throw new Failure("bad_request", "a JSON object repeats a key");
  return value;
}

/** A number that `JSON.stringify` writes exactly as it is spelt here. */
export function rawJson(spelling: string): unknown {
  // The runtime has JSON.rawJSON, and the compiler does not know it yet.
  return Reflect.get(JSON, "rawJSON")(spelling);
}

/** Whether a value holds a number past 2^53, which parsing may have rounded. */
export function hasInexactNumber(value: Json | undefined): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === "object" && value !== null && Object.values(value).some(hasInexactNumber);
}

/** The member of a JSON text at `path`, as compact JSON in which every number is spelt as it was. */
export function exactMember(text: string, path: readonly string[]): string {
  return JSON.stringify(path.reduce((value, key) => Reflect.get(Object(value), key), parseExact(text)) ?? null);
}

/** Parses JSON into a value in which `JSON.stringify` spells every number as it was. */
export function parseExact(text: string): unknown {
  const keepSpelling = (_key: string, value: unknown, context?: { source?: string }): unknown =>
    typeof value === "number" && context?.source !== undefined ? rawJson(context.source) : value;
  return JSON.parse(text, keepSpelling);
}

const [QUOTE, BACKSLASH, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = new TextEncoder().encode(
  '"\\:[]{}',
);

/** Each colon outside a string follows one key. Depth is checked here, before the parser builds anything. */
function countWrittenKeys(text: string): number {
  let keys = 0;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit === QUOTE) at = endOfString(text, at);
    else if (unit === COLON) keys++;
    else if (unit === CLOSE_ARRAY || unit === CLOSE_OBJECT) depth--;
    else if ((unit === OPEN_ARRAY || unit === OPEN_OBJECT) && ++depth > MAX_JSON_DEPTH) {
      throw new Failure("bad_request", `JSON is nested deeper than the limit of ${MAX_JSON_DEPTH}`);
    }
  }
  return keys;
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end !== -1; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(end - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

function countKeys(value: Json | undefined): number {
  if (typeof value !== "object" || value === null) return 0;
  const members = Array.isArray(value) ? value : Object.values(value);
  let keys = members === value ? 0 : members.length;
  for (const member of members) keys += countKeys(member);
  return keys;
}

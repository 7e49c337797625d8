import canonicalize from "canonicalize";
import { Failure, messageOf } from "../host/failure.ts";

/** Any JSON value. */
export type Json = null | boolean | number | string | Json[] | JsonObject;

/** A JSON object. A member that is `undefined` is left out when it is written. */
export interface JsonObject {
  [key: string]: Json | undefined;
}

/** Deeper than any real message, and shallow enough for every recursive reader that the JSON is passed on to. */
export const MAX_JSON_DEPTH = 256;

/**
 * The most values allowed in a message from an agent. A parsed value takes up to a hundred times the memory of its
 * text.
 */
export const MAX_JSON_VALUES = 300_000;

/** Whether a value is a JSON object, and not null or an array. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * Converts a value that should have been a string to one. `String()` throws on an object that has the key `toString`.
 */
export function asText(value: Json | undefined): string {
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/**
 * Returns the RFC 8785 canonical form of a value.
 * @throws {Error} on a lone surrogate or a number that is not finite.
 */
export function canonical(value: Json | object): string {
  return canonicalize(value) ?? "null";
}

/** Returns compact JSON with sorted keys. Unlike {@link canonical}, it accepts any string. */
export function sortedJson(value: Json): string {
  const sort = (_key: string, member: unknown): unknown =>
    isObject(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => a < b ? -1 : 1)) : member;
  return JSON.stringify(value, sort);
}

/**
 * Parses JSON, rejecting duplicate keys however they are escaped, since parsers disagree on which one wins.
 * @throws {Failure} `bad_request` on bad syntax, a repeated key, nesting past {@link MAX_JSON_DEPTH}, or more values
 * than `maxValues`.
 */
export function parseStrict(text: string, maxValues = Infinity): Json {
  const { keys: writtenKeys, values } = measureJson(text);
  if (values > maxValues) throw new Failure("bad_request", `JSON has more values than the limit of ${maxValues}`);
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Failure("bad_request", `not JSON: ${messageOf(error).replace(/\s+/g, " ")}`);
  }
  if (countKeys(value) !== writtenKeys) throw new Failure("bad_request", "a JSON object repeats a key");
  return value;
}

/** Returns a value that `JSON.stringify` writes as exactly this number text. */
export function rawJson(spelling: string): unknown {
  // The runtime has JSON.rawJSON, and the compiler does not know it yet.
  return Reflect.get(JSON, "rawJSON")(spelling);
}

/** Returns whether a value contains a number past 2^53, which parsing may have rounded. */
export function hasInexactNumber(value: Json | undefined): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === "object" && value !== null && Object.values(value).some(hasInexactNumber);
}

/** Returns the member of a JSON text at `path`, as compact JSON in which every number keeps its original text. */
export function exactMember(text: string, path: readonly string[]): string {
  return JSON.stringify(path.reduce((value, key) => Reflect.get(Object(value), key), parseExact(text)) ?? null);
}

/** Parses JSON so that `JSON.stringify` writes every number back with its original text. */
export function parseExact(text: string): unknown {
  const keepSpelling = (_key: string, value: unknown, context?: { source?: string }): unknown =>
    typeof value === "number" && context?.source !== undefined ? rawJson(context.source) : value;
  return JSON.parse(text, keepSpelling);
}

const [QUOTE, BACKSLASH, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT, COMMA] = new TextEncoder().encode(
  '"\\:[]{},',
);

/**
 * Counts the keys and values of a JSON text before a parser builds anything. An empty array or object counts twice.
 * @throws {Failure} `bad_request` for nesting past {@link MAX_JSON_DEPTH}.
 */
export function measureJson(text: string): { keys: number; values: number } {
  let keys = 0;
  let values = 1;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit === QUOTE) at = endOfString(text, at);
    else if (unit === COLON) keys++;
    else if (unit === COMMA) values++;
    else if (unit === CLOSE_ARRAY || unit === CLOSE_OBJECT) depth--;
    else if (unit === OPEN_ARRAY || unit === OPEN_OBJECT) {
      values++;
      if (++depth <= MAX_JSON_DEPTH) continue;
      throw new Failure("bad_request", `JSON is nested deeper than the limit of ${MAX_JSON_DEPTH}`);
    }
  }
  return { keys, values };
}

/**
 * Returns a JSON text with every nested array and object emptied, so that its top level can be parsed in little memory.
 */
export function outlineOf(text: string): string {
  const parts: string[] = [];
  let from = 0;
  for (let at = 0, depth = 0; at < text.length && parts.length < MAX_JSON_VALUES; at++) {
    const unit = text.charCodeAt(at);
    if (unit === QUOTE) at = endOfString(text, at);
    else if ((unit === OPEN_ARRAY || unit === OPEN_OBJECT) && ++depth === 2) {
      parts.push(text.slice(from, at + 1));
      from = text.length;
    } else if ((unit === CLOSE_ARRAY || unit === CLOSE_OBJECT) && depth-- === 2) from = at;
  }
  return parts.join("") + text.slice(from);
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

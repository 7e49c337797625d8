import type { Json, JsonObject } from "./call.ts";

/** The deepest arguments that fit in a request. The limit also stops a circular value. */
const MAX_DEPTH = 254;

/**
 * Copies arguments as JSON. `JSON.stringify` would show the gate a Set as `{}` and NaN as null, while the body sees
 * something else, so those are refused. Unless `exact`, `toJSON` is honoured and an `undefined` member is left out.
 * @throws {TypeError} naming the value that JSON cannot represent.
 */
export function copyArguments(value: unknown, { exact = false } = {}): JsonObject {
  const copied = copy(value, exact, 0);
  if (typeof copied === "object" && copied !== null && !Array.isArray(copied)) return copied;
  throw new TypeError("the arguments must be one object, whose members rules can name");
}

function copy(value: unknown, exact: boolean, depth: number): Json {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number" && Number.isFinite(value)) return value;
  if (typeof value !== "object") throw notJson(typeof value === "number" ? String(value) : typeof value);
  if (depth > MAX_DEPTH) throw new TypeError(`the arguments are nested deeper than ${MAX_DEPTH}`);
  if (Array.isArray(value)) return Array.from(value, (item) => copy(item, exact, depth + 1));
  const prototype = Object.getPrototypeOf(value);
  // A plain object of another realm, as under Jest, has that realm's Object.prototype.
  if (prototype === null || Object.getPrototypeOf(prototype) === null) {
    const members = Object.entries(value).filter(([, member]) => exact || member !== undefined);
    return Object.fromEntries(members.map(([key, member]) => [key, copy(member, exact, depth + 1)]));
  }
  if (!exact && "toJSON" in value && typeof value.toJSON === "function") return copy(value.toJSON(), exact, depth + 1);
  throw notJson(value.constructor.name);
}

function notJson(what: string): TypeError {
  return new TypeError(`the arguments hold a value that is not JSON (${what})`);
}

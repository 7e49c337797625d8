// From 2026-07-28 on, an HTTP request repeats parts of its body in headers. The proxy builds its headers from the body
// that the gate checked.
import { isObject, type Json } from "../../../seal/json.ts";
import { type Frame, memberAt, modernVersion } from "./frame.ts";

const NAME_FIELDS = new Map([["tools/call", "name"], ["prompts/get", "name"], ["resources/read", "uri"]]);
const ENCODED = /^=\?base64\?(.*)\?=$/s;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** The headers that every modern message has. */
export function modernHeaders(frame: Frame): Record<string, string> {
  const { method = "", params } = frame;
  const name = params[NAME_FIELDS.get(method) ?? (method.startsWith("tasks/") ? "taskId" : "")];
  const headers = { "mcp-protocol-version": encode(modernVersion(frame) ?? ""), "mcp-method": encode(method) };
  return typeof name === "string" ? { ...headers, "mcp-name": encode(name) } : headers;
}

/** The headers for the arguments that a tool's schema marks with `x-mcp-header`. */
export function parameterHeaders(schema: Json | undefined, args: Json | undefined): Record<string, string> {
  const given = markedArguments(schema, args).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [name, encode(String(value))]));
}

/**
 * Finds the first header of a modern request that is missing or disagrees with its body. `schema` is that of the tool
 * that it names, if that has been listed.
 */
export function findMismatch(frame: Frame, headers: Headers, schema: Json | undefined): string | undefined {
  const expected = [
    ...Object.entries(modernHeaders(frame)).map(([name, value]) => [name, decode(value)] as const),
    ...frame.method === "tools/call" ? markedArguments(schema, frame.params.arguments) : [],
  ];
  return expected.find(([name, value]) => {
    if (value === undefined) return headers.has(name);
    const sent = decode(headers.get(name));
    return typeof value === "number" ? !sent || Number(sent) !== value : sent !== String(value);
  })?.[0];
}

/** Returns each header that a schema asks for, with its argument's value, or undefined if that is not a scalar. */
function markedArguments(schema: Json | undefined, value: Json | undefined): [string, Json | undefined][] {
  const [name, properties] = [memberAt(schema, "x-mcp-header"), memberAt(schema, "properties")];
  const below = Object.entries(isObject(properties) ? properties : {}).flatMap(([key, member]) =>
    markedArguments(member, isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined)
  );
  if (typeof name !== "string" || !HEADER_NAME.test(name)) return below;
  return [[`mcp-param-${name}`, typeof value === "object" ? undefined : value], ...below];
}

function encode(value: string): string {
  const isPlain = /^[!-~]([ -~]*[!-~])?$/.test(value) && !ENCODED.test(value);
  return isPlain ? value : `=?base64?${new TextEncoder().encode(value).toBase64()}?=`;
}

function decode(value: string | null): string | null {
  const [, base64] = ENCODED.exec(value ?? "") ?? [];
  try {
    return base64 === undefined ? value : new TextDecoder().decode(Uint8Array.fromBase64(base64));
  } catch {
    return null;
  }
}

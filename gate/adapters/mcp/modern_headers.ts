// From 2026-07-28 on, an HTTP request repeats parts of its body in headers. Ours are made from the body that was judged.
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
export function parameterHeaders(schema: Json | undefined, value: Json | undefined): Record<string, string> {
  const name = memberAt(schema, "x-mcp-header");
  if (typeof name === "string" && HEADER_NAME.test(name) && value !== undefined && typeof value !== "object") {
    return { [`mcp-param-${name}`]: encode(String(value)) };
  }
  const properties = memberAt(schema, "properties");
  if (!isObject(properties) || !isObject(value)) return {};
  const members = Object.entries(value).filter(([key]) => Object.hasOwn(properties, key));
  return Object.assign({}, ...members.map(([key, member]) => parameterHeaders(properties[key], member)));
}

/** The first header of a modern request that is missing or says something else than its body. */
export function findMismatch(frame: Frame, headers: Headers): string | undefined {
  const differs = ([name, value]: [string, string]): boolean => decode(headers.get(name)) !== decode(value);
  return Object.entries(modernHeaders(frame)).find(differs)?.[0];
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

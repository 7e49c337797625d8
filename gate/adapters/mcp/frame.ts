// One JSON-RPC message. What is forwarded is the bytes that were judged, so they must read alike everywhere.
import { messageOf } from "../../../host/failure.ts";
import { exactMember, isObject, type Json, type JsonObject, parseStrict, rawJson } from "../../../seal/json.ts";

/** The most bytes in a message, with its line end. */
export const MAX_FRAME_BYTES = 16 << 20;

/** What the keys of `_meta` that MCP defines begin with. */
export const META = "io.modelcontextprotocol/";

/** The id of a request. `1` and `"1"` differ. */
export type Id = string | number;

/** Bytes that can be the body of an HTTP message. */
export type Bytes = Uint8Array<ArrayBuffer>;

/** A request (`method` and `id`), a notification (no `id`) or a response (no `method`). */
export interface Frame {
  /** The message as one line, without its end. */
  readonly bytes: Bytes;
  readonly text: string;
  readonly message: JsonObject;
  readonly id: Id | undefined;
  readonly method: string | undefined;
  /** Empty when there are none, or they are a list. */
  readonly params: JsonObject;
}

/** Why some bytes are not forwarded. `id` is what an error should carry; without one they are not JSON at all. */
export interface FrameFault {
  readonly fault: string;
  readonly id?: Id | null;
}

const ENVELOPE_KEYS = ["jsonrpc", "id", "method", "params", "result", "error"];
const PARAMS_KEYS = ["name", "arguments", "cursor", "requestId", "requestState", "inputResponses", "task", "_meta"];
/** The methods that a lenient server must not be able to read into another spelling. */
const EXAMINED_METHODS = ["tools/call", "tools/list", "resources/read", "prompts/get"];

const NOTHING: JsonObject = Object.freeze({});
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const encoder = new TextEncoder();

/**
 * Reads what a client sent, and refuses whatever two servers could read differently.
 * @throws {TypeError} when it is not UTF-8.
 */
export function readClientFrame(bytes: Bytes): Frame | FrameFault {
  const text = decoder.decode(bytes);
  let value: Json;
  try {
    value = parseStrict(text);
  } catch (error) {
    const lenient = parseLeniently(text);
    return lenient === undefined ? { fault: "it is not JSON" } : { fault: messageOf(error), id: requestIdOf(lenient) };
  }
  const frame = toFrame(bytes, text, value);
  if ("fault" in frame) return frame;
  if (frame.method === undefined) return frame.id === undefined ? { fault: "a response has no id", id: null } : frame;
  const misspelt = findMisspelt([frame.method.trim()], EXAMINED_METHODS) ??
    findMisspelt(Object.keys(frame.params), PARAMS_KEYS);
  if (misspelt === undefined && frame.method === frame.method.trim()) return frame;
  return { fault: `'${misspelt ?? frame.method.trim()}' must be spelt just so`, id: frame.id ?? null };
}

/**
 * Reads what a server sent.
 * @throws {TypeError} when it is not UTF-8.
 */
export function readServerFrame(bytes: Bytes): Frame | FrameFault {
  const text = decoder.decode(bytes);
  const value = parseLeniently(text);
  return value === undefined ? { fault: "it is not JSON" } : toFrame(bytes, text, value);
}

/** Builds a message of our own. */
export function frameOf(fields: object): Frame {
  const text = JSON.stringify({ jsonrpc: "2.0", ...fields });
  return build(encoder.encode(text), text, JSON.parse(text));
}

/** A request's id for `JSON.stringify`, as its sender spelt it. */
export function exactId({ id, text }: Frame): unknown {
  return typeof id === "number" && !Number.isSafeInteger(id) ? rawJson(exactMember(text, ["id"])) : id;
}

/** The member at a path, if there is one. */
export function memberAt(value: Json | undefined, ...path: string[]): Json | undefined {
  for (const key of path) value = isObject(value) ? value[key] : undefined;
  return value;
}

/** The revision that a request names in its `_meta`, as each does from 2026-07-28 on. */
export function modernVersion({ params }: Frame): string | undefined {
  const version = memberAt(params._meta, `${META}protocolVersion`);
  return typeof version === "string" ? version : undefined;
}

/** Whether a value can be the id of a request. */
export function isId(value: unknown): value is Id {
  return typeof value === "string" || Number.isFinite(value);
}

/** Whether any object in a value has two keys that a reader which ignores case, as Go's does, would take for one. */
export function hasCaseTwins(value: Json | undefined): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return value.some(hasCaseTwins);
  const keys = Object.keys(value);
  return (keys.length > 1 && new Set(keys.map(readLoosely)).size < keys.length) ||
    Object.values(value).some(hasCaseTwins);
}

/** Text without its case. Going through upper case also folds the long s and the Kelvin sign. */
export function foldCase(text: string): string {
  return text.toUpperCase().toLowerCase();
}

/** The first of `names` that one of `words` spells in another case. */
export function findMisspelt(words: readonly string[], names: readonly string[]): string | undefined {
  for (const word of words) {
    if (names.includes(word)) continue;
    const folded = readLoosely(word);
    const name = names.find((known) => known.length === folded.length && known.toLowerCase() === folded);
    if (name !== undefined) return name;
  }
  return undefined;
}

/** A name as a lenient server may read it: without its case and, in C, only up to a NUL. */
function readLoosely(name: string): string {
  const end = name.indexOf("\0");
  return foldCase(end === -1 ? name : name.slice(0, end));
}

function toFrame(bytes: Bytes, text: string, value: Json): Frame | FrameFault {
  if (!isObject(value)) return { fault: "send one JSON object at a time, and no batch", id: null };
  const fault = envelopeFault(value);
  if (fault !== undefined) return { fault, id: null };
  // In valid JSON these are white space, but a reader of lines would find a second message after one.
  const hasBreak = text.includes("\r") || text.includes("\n");
  return build(hasBreak ? encoder.encode(text.trim().replace(/[\r\n]/g, " ")) : bytes, text, value);
}

function build(bytes: Bytes, text: string, message: JsonObject): Frame {
  const { id, method, params } = message;
  return {
    bytes,
    text,
    message,
    id: isId(id) ? id : undefined,
    method: typeof method === "string" ? method : undefined,
    params: isObject(params) ? params : NOTHING,
  };
}

function envelopeFault(message: JsonObject): string | undefined {
  const { jsonrpc, id, method, params, result, error } = message;
  const misspelt = findMisspelt(Object.keys(message), ENVELOPE_KEYS);
  if (misspelt !== undefined) return `'${misspelt}' must be spelt just so`;
  if (jsonrpc !== "2.0") return `'jsonrpc' must be "2.0"`;
  const isRequest = typeof method === "string" && result === undefined && error === undefined &&
    (id === undefined || isId(id)) && (params === undefined || (typeof params === "object" && params !== null));
  const isResponse = method === undefined && params === undefined &&
    (error === undefined ? result !== undefined && isId(id) : result === undefined && isId(id ?? ""));
  return isRequest || isResponse ? undefined : "it is neither a request, a notification nor a response";
}

function parseLeniently(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function requestIdOf(value: Json): Id | null {
  return isObject(value) && value.method !== undefined && isId(value.id) ? value.id : null;
}

// Parses and builds JSON-RPC messages. The proxy forwards the same bytes that the gate checked, so every parser must
// read them the same way.
import { messageOf } from "../../../host/failure.ts";
import { foldCase } from "../../../host/pattern.ts";
import {
  exactMember,
  isObject,
  type Json,
  type JsonObject,
  MAX_JSON_VALUES,
  outlineOf,
  parseExact,
  parseStrict,
  rawJson,
} from "../../../seal/json.ts";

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
/** The methods that the proxy inspects. Other spellings are refused, because a lenient server might accept them. */
const EXAMINED_METHODS = ["tools/call", "tools/list", "resources/read", "prompts/get"];

const NOT_UTF8 = "it is not UTF-8";
const NOTHING: JsonObject = Object.freeze({});
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const encoder = new TextEncoder();

/** Reads what a client sent, and refuses whatever two servers could read differently. */
export function readClientFrame(bytes: Bytes): Frame | FrameFault {
  const text = decode(bytes);
  if (text === undefined) return { fault: NOT_UTF8, id: requestIdOf(parseDamaged(bytes)) ?? undefined };
  let value: Json;
  try {
    value = parseStrict(text, MAX_JSON_VALUES);
  } catch (error) {
    const lenient = parseLeniently(outlineOf(text));
    return lenient === undefined ? { fault: "it is not JSON" } : { fault: messageOf(error), id: requestIdOf(lenient) };
  }
  const frame = toFrame(bytes, text, value);
  if ("fault" in frame) return frame;
  if (frame.method === undefined) return frame.id === undefined ? { fault: "a response has no id", id: null } : frame;
  const misspelled = findMisspelled([frame.method.trim()], EXAMINED_METHODS) ??
    findMisspelled(Object.keys(frame.params), PARAMS_KEYS);
  if (misspelled === undefined && frame.method === frame.method.trim()) return frame;
  return { fault: `'${misspelled ?? frame.method.trim()}' must be written exactly like that`, id: frame.id ?? null };
}

/** Reads what a server sent. A fault has an id only if the bytes were the answer to that request. */
export function readServerFrame(bytes: Bytes): Frame | FrameFault {
  const text = decode(bytes);
  if (text?.startsWith("\ufeff{")) return readServerFrame(bytes.subarray(3));
  const value = text === undefined ? parseDamaged(bytes) : parseLeniently(text);
  if (value === undefined) return { fault: "it is not JSON" };
  const frame = text === undefined ? { fault: NOT_UTF8 } : toFrame(bytes, text, value);
  if (!("fault" in frame)) return frame;
  const isAnswer = isObject(value) && value.jsonrpc !== undefined && value.method === undefined;
  return { fault: frame.fault, id: isAnswer && isId(value.id) ? value.id : undefined };
}

/** Builds a message of our own. */
export function frameOf(fields: object): Frame {
  const text = JSON.stringify({ jsonrpc: "2.0", ...fields });
  return build(encoder.encode(text), text, JSON.parse(text));
}

/** Returns a request's id in a form that `JSON.stringify` writes exactly as it was sent, even for a large number. */
export function exactId({ id, text }: Frame): unknown {
  return typeof id === "number" && !Number.isSafeInteger(id) ? rawJson(exactMember(text, ["id"])) : id;
}

/** The member at a path, if there is one. */
export function memberAt(value: Json | undefined, ...path: string[]): Json | undefined {
  for (const key of path) value = isObject(value) ? value[key] : undefined;
  return value;
}

/**
 * Returns the protocol revision in a request's `_meta`, if any. Requests have one from revision 2026-07-28 on. This
 * folder calls those revisions "modern", and the earlier ones "legacy".
 */
export function modernVersion({ params }: Frame): string | undefined {
  const version = memberAt(params._meta, `${META}protocolVersion`);
  return typeof version === "string" ? version : undefined;
}

/** Whether a value can be the id of a request. */
export function isId(value: unknown): value is Id {
  return typeof value === "string" || Number.isFinite(value);
}

/** Whether any object in a value has two keys that a reader which ignores case, as Go's does, would take for one. */
export function hasCaseCollision(value: Json | undefined): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return value.some(hasCaseCollision);
  const keys = Object.keys(value);
  return (keys.length > 1 && new Set(keys.map(readLoosely)).size < keys.length) ||
    Object.values(value).some(hasCaseCollision);
}

/** Finds one of `names` that one of `words` matches only loosely, such as in another case. */
export function findMisspelled(words: readonly string[], names: readonly string[]): string | undefined {
  for (const word of words) {
    if (names.includes(word)) continue;
    const folded = readLoosely(word);
    const name = names.find((known) => known.length === folded.length && known.toLowerCase() === folded);
    if (name !== undefined) return name;
  }
  return undefined;
}

/** Returns a name as a lenient server may read it: ignoring case and, as in C, only up to a NUL. */
function readLoosely(name: string): string {
  const end = name.indexOf("\0");
  return foldCase(end === -1 ? name : name.slice(0, end));
}

function toFrame(bytes: Bytes, text: string, value: Json): Frame | FrameFault {
  if (!isObject(value)) return { fault: "send one JSON object at a time, and no batch", id: null };
  if (deleteNulls(value)) {
    // It has just been parsed as an object.
    const exact = parseExact(text) as JsonObject;
    deleteNulls(exact);
    text = JSON.stringify(exact);
    bytes = encoder.encode(text);
  }
  const fault = envelopeFault(value);
  if (fault !== undefined) return fault;
  // In valid JSON these are white space, but a reader of lines would find a second message after one.
  const hasBreak = text.includes("\r") || text.includes("\n");
  return build(hasBreak ? encoder.encode(text.trim().replace(/[\r\n]/g, " ")) : bytes, text, value);
}

/**
 * Deletes each null that stands for an absent member, and returns whether there was one. Many programs write them, and
 * the official SDKs refuse or ignore a message that has one.
 */
function deleteNulls(message: JsonObject): boolean {
  const { method, params, result, error } = message;
  const hasNullArguments = isObject(params) && params.arguments === null;
  if (hasNullArguments) delete params.arguments;
  const key = params === null
    ? "params"
    : method !== undefined || result === undefined || error === undefined
    ? undefined
    : ["error", "result"].find((key) => message[key] === null);
  if (key !== undefined) delete message[key];
  return hasNullArguments || key !== undefined;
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

/**
 * Finds what is wrong with a message's JSON-RPC envelope. A fault keeps the request's id if that is unambiguous, so
 * that its sender gets an answer.
 */
function envelopeFault(message: JsonObject): FrameFault | undefined {
  const { jsonrpc, id, method, params, result, error } = message;
  const misspelled = findMisspelled(Object.keys(message), ENVELOPE_KEYS);
  if (misspelled !== undefined) return { fault: `'${misspelled}' must be written exactly like that`, id: null };
  const isRequest = typeof method === "string" && result === undefined && error === undefined &&
    (id === undefined || isId(id));
  const isResponse = method === undefined && params === undefined &&
    (error === undefined ? result !== undefined && isId(id) : result === undefined && isId(id ?? ""));
  const fault = jsonrpc !== "2.0"
    ? `'jsonrpc' must be "2.0"`
    : !isRequest && !isResponse
    ? "it is neither a request, a notification nor a response"
    : params !== undefined && typeof params !== "object" && "'params' must be an object";
  return fault ? { fault, id: isRequest ? requestIdOf(message) : null } : undefined;
}

function decode(bytes: Bytes): string | undefined {
  try {
    return decoder.decode(bytes);
  } catch {
    return undefined;
  }
}

/** Parses bytes that are not UTF-8, only to find the id for the error reply. */
function parseDamaged(bytes: Bytes): Json | undefined {
  return parseLeniently(new TextDecoder().decode(bytes));
}

function parseLeniently(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function requestIdOf(value: Json | undefined): Id | null {
  return isObject(value) && value.method !== undefined && isId(value.id) ? value.id : null;
}

import { Buffer } from "node:buffer";
import { createHash, randomBytes } from "node:crypto";
import type { Grant, Json, JsonObject } from "./call.ts";
import { copyArguments } from "./copy_arguments.ts";

const FIELDS = ["version", "agent_id", "tool", "dest", "arguments", "nonce", "expires_at"];
const MAX_BYTES = 32_768;
const MAX_DEPTH = 32;
const MAX_VALUES = 4096;
const MAX_TTL_SECS = 86_400;

/** One exact action: what a person approves and an agent later presents. */
export interface Action<Arguments = JsonObject> extends Grant {
  readonly version: 1;
  readonly agent_id: string;
  readonly tool: string;
  readonly dest: string | null;
  readonly arguments: Arguments;
}

/** Returns whether text is a valid agent id, tool name, destination or nonce. */
export function isToken(text: unknown): text is string {
  return typeof text === "string" && /^[\w.:/-]{1,128}$/.test(text);
}

/**
 * Describes an action for a person to approve, under a new nonce. It does not contact the gate.
 * @throws {TypeError} when the gate would reject it as invalid.
 */
export function prepareAction<Arguments extends object>(
  agentId: string,
  tool: string,
  args: Arguments,
  dest: string | null = null,
  ttlSecs = 300,
): Action<Arguments> {
  if (!Number.isInteger(ttlSecs) || ttlSecs < 1 || ttlSecs > MAX_TTL_SECS) {
    throw invalid(`it may last from 1 to ${MAX_TTL_SECS} s`);
  }
  const grant = { nonce: randomBytes(32).toString("hex"), expires_at: Math.floor(Date.now() / 1000) + ttlSecs };
  return copyAction({ version: 1, agent_id: agentId, tool, dest, arguments: args, ...grant });
}

/**
 * Returns the digest that a person approves, as `heddle gate action inspect` prints it.
 * @throws {TypeError} when the action is not valid.
 */
export function fingerprint(action: Action<object>): string {
  const text = canonical(copyArguments(copyAction(action)));
  return `sha256:${createHash("sha256").update(`deadbolt-action-v1\0${text}`).digest("hex")}`;
}

/**
 * Validates an action, and returns a deep copy.
 * @throws {TypeError} saying what is invalid.
 */
export function copyAction<Arguments>(action: Action<Arguments>): Action<Arguments> {
  const copy = copyArguments(action, { exact: true });
  const { version, agent_id, tool, dest, nonce, expires_at } = copy;
  if (Object.keys(copy).length !== FIELDS.length || !FIELDS.every((field) => field in copy) || version !== 1) {
    throw invalid(`it must be of version 1, with exactly the fields ${FIELDS.join(", ")}`);
  }
  if (!isToken(agent_id) || !isToken(tool) || !isToken(nonce) || !(dest === null || isToken(dest))) {
    throw invalid("'agent_id', 'tool', 'nonce' and any 'dest' must be 1 to 128 of A-Z a-z 0-9 _ . : / -");
  }
  if (typeof expires_at !== "number" || !Number.isSafeInteger(expires_at) || expires_at < 1) {
    throw invalid("'expires_at' must be a time in whole Unix seconds");
  }
  const args = copyArguments(copy.arguments);
  if (countValues(args, 0) > MAX_VALUES) throw invalid(`'arguments' has more than ${MAX_VALUES} values`);
  if (Buffer.byteLength(JSON.stringify(copy)) > MAX_BYTES) throw invalid(`it is larger than ${MAX_BYTES} bytes`);
  // A copy of plain JSON has the type of its original.
  return { version, agent_id, tool, dest, arguments: args as Arguments, nonce, expires_at };
}

function countValues(value: Json | undefined, depth: number): number {
  if (depth > MAX_DEPTH) throw invalid(`'arguments' is nested deeper than ${MAX_DEPTH}`);
  if (typeof value === "number" && (Math.abs(value) > Number.MAX_SAFE_INTEGER || Object.is(value, -0))) {
    throw invalid("a number is -0, or too large to be read exactly; send it as a string");
  }
  if (typeof value === "string") requireWellFormed(value);
  if (typeof value !== "object" || value === null) return 1;
  if (!Array.isArray(value)) Object.keys(value).forEach(requireWellFormed);
  return Object.values(value).reduce<number>((count, member) => count + countValues(member, depth + 1), 1);
}

function requireWellFormed(text: string): void {
  if (/\p{Surrogate}/u.test(text)) throw invalid("a string contains half of a surrogate pair");
}

/** Returns RFC 8785 JSON, which is JavaScript's own JSON with its keys sorted. */
function canonical(value: Json | undefined): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  return `{${Object.keys(value).sort().map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`).join()}}`;
}

function invalid(why: string): TypeError {
  return new TypeError(`not a valid exact action: ${why}`);
}

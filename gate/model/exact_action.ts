import { Failure } from "../../host/failure.ts";
import { canonical, isObject, type Json, type JsonObject, parseStrict } from "../../seal/json.ts";
import { digest } from "../../seal/sha256.ts";
import { type Call, destinationsOf } from "./call.ts";
import { isToken, TOKEN_GRAMMAR } from "./token.ts";

/** The most UTF-8 bytes in an envelope, as written and in canonical form. */
export const MAX_ENVELOPE_BYTES = 32_768;
const MAX_DEPTH = 32;
const MAX_VALUES = 4096;

/** An exact action: what a person approves and an agent later presents. Fields are in the order they are shown. */
export interface Envelope {
  version: 1;
  agent_id: string;
  tool: string;
  dest: string | null;
  arguments: JsonObject;
  nonce: string;
  expires_at: number;
}

/**
 * Parses an envelope, so strictly that no two parsers could read it differently.
 * @throws {Failure} `bad_request`, naming the problem.
 */
export function parseEnvelope(text: string): Envelope {
  requireSize(text);
  const value = parseStrict(text);
  // The parsed value cannot tell 1 from 1.0, and these two fields must be written as integers.
  const whole = new Set<unknown>();
  const top = JSON.parse(text, function (this: unknown, key: string, member: unknown, context?: { source?: string }) {
    if ((key === "version" || key === "expires_at") && /[.eE]/.test(context?.source ?? "")) whole.add(this);
    return member;
  });
  if (whole.has(top)) throw invalid("'version' and 'expires_at' must be whole numbers");
  const envelope = checkEnvelope(value);
  fingerprintOf(envelope);
  return envelope;
}

/**
 * Checks the fields of an envelope.
 * @throws {Failure} `bad_request`, naming the problem.
 */
export function checkEnvelope(value: unknown): Envelope {
  if (!isObject(value)) throw invalid("it must be a JSON object");
  const { version, agent_id, tool, dest = null, arguments: args, nonce, expires_at, ...unknown } = value;
  const [extra] = Object.keys(unknown);
  if (extra !== undefined) throw invalid(`it has the unknown field '${extra}'`);
  if (version !== 1) throw invalid("'version' must be 1");
  const token = (name: string, field: unknown): string => {
    if (isToken(field)) return field;
    throw invalid(field === undefined ? `it has no '${name}'` : `'${name}' must be ${TOKEN_GRAMMAR}`);
  };
  if (typeof expires_at !== "number" || !Number.isSafeInteger(expires_at) || expires_at < 1) {
    throw invalid("'expires_at' must be a time in whole Unix seconds");
  }
  if (!isObject(args)) throw invalid("'arguments' must be a JSON object");
  if (countValues(args, 0) > MAX_VALUES) throw invalid(`'arguments' holds more than ${MAX_VALUES} values`);
  return {
    version,
    agent_id: token("agent_id", agent_id),
    tool: token("tool", tool),
    dest: dest === null ? null : token("dest", dest),
    arguments: args,
    nonce: token("nonce", nonce),
    expires_at,
  };
}

/** The digest that a person approves. */
export function fingerprintOf(envelope: Envelope): string {
  return digest(`deadbolt-action-v1\0${requireSize(canonical(envelope))}`);
}

/** Returns the call that an envelope describes. */
export function callOf({ agent_id, tool, dest, arguments: args, nonce, expires_at }: Envelope): Call {
  return { agentId: agent_id, tool, dest: dest ?? undefined, arguments: args, grant: { nonce, expiresAt: expires_at } };
}

/**
 * Builds the envelope for a call that has a grant. For an MCP call with several destinations it names the first, since
 * the others are in the arguments that the person saw.
 * @throws {Failure} `bad_request` when the call does not fit a valid envelope.
 */
export function envelopeOf(call: Call): Envelope {
  const { agentId, tool, arguments: args = {}, grant } = call;
  const [dest, another] = destinationsOf(call);
  if (another !== undefined && !call.mcp) throw invalid("it can name only one destination");
  const fields = { agent_id: agentId, tool, dest, arguments: args, nonce: grant?.nonce, expires_at: grant?.expiresAt };
  return checkEnvelope({ version: 1, ...fields });
}

function countValues(value: Json | undefined, depth: number): number {
  if (depth > MAX_DEPTH) throw invalid(`'arguments' is nested deeper than ${MAX_DEPTH}`);
  if (typeof value === "number" && (!(Math.abs(value) <= Number.MAX_SAFE_INTEGER) || Object.is(value, -0))) {
    throw invalid("a number is -0, or too large to be read exactly; send it as a string");
  }
  const texts = isObject(value) ? Object.keys(value) : typeof value === "string" ? [value] : [];
  if (!texts.every((text) => text.isWellFormed())) throw invalid("a string holds half of a surrogate pair");
  if (typeof value !== "object" || value === null) return 1;
  return Object.values(value).reduce<number>((count, member) => count + countValues(member, depth + 1), 1);
}

function requireSize(text: string): string {
  if (text.length <= MAX_ENVELOPE_BYTES && new TextEncoder().encode(text).length <= MAX_ENVELOPE_BYTES) return text;
  throw invalid(`it is larger than ${MAX_ENVELOPE_BYTES} bytes`);
}

function invalid(why: string): Failure {
  return new Failure("bad_request", `not a valid exact action: ${why}`);
}

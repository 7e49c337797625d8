import { Failure } from "../../host/failure.ts";

/** An agent id, tool name, destination, nonce or credential id. */
export const TOKEN = /^[\w.:/-]{1,128}$/;
/** A token in which `*` may stand for any sequence of characters. */
export const PATTERN = /^[\w.:/*-]{1,128}$/;

/** Describes a valid token, for messages. */
export const TOKEN_GRAMMAR = "1 to 128 of A-Z a-z 0-9 _ . : / -";

/** Whether text can serve as an agent id, tool name, destination, nonce or credential id. */
export function isToken(text: unknown): text is string {
  return typeof text === "string" && TOKEN.test(text);
}

/** Whether text is valid in a list of tools or destinations: a token, in which `*` is a wildcard. */
export function isPattern(text: unknown): text is string {
  return typeof text === "string" && PATTERN.test(text);
}

/**
 * Refuses an operator's input that is not a token.
 * @throws {Failure} `not_found`, as DeadBolt's callers expect.
 */
export function requireToken(what: string, text: string, isValid: (text: string) => boolean = isToken): void {
  if (!isValid(text)) throw new Failure("not_found", `${what} '${text.slice(0, 140)}' must be ${TOKEN_GRAMMAR}`);
}

// MCP servers name their tools freely, so a tool's name need not be a token. DeadBolt's routes still take only tokens.
import { Failure } from "../../host/failure.ts";
import { PATTERN } from "./token.ts";

/**
 * Matches a name that displays unambiguously: no control or invisible character, and no white space except inner
 * spaces. Commas are excluded because they separate names in a list.
 */
const NAME = /^(?! )(?:[^,\p{Cc}\p{Cs}\p{Z}\p{Cf}\p{Default_Ignorable_Code_Point}]| (?!$))+$/u;
/** A pin's key contains the name, and PostgreSQL indexes about 2,700 bytes. */
const MAX_CHARS = 512;

/** Describes a valid tool name, for messages. */
export const TOOL_NAME_GRAMMAR: string =
  `1 to ${MAX_CHARS} characters in Unicode form NFC, with no comma, *, control or invisible character, and no space at either end`;

/** Whether text can be a tool's name. */
export function isToolName(text: unknown): text is string {
  return isToolPattern(text) && !text.includes("*");
}

/** Whether text is valid in a policy file's list of tools: a name, in which `*` is a wildcard. */
export function isToolPattern(text: unknown): text is string {
  if (typeof text !== "string" || text.length > MAX_CHARS) return false;
  // NFC is required because an accent can be encoded in two ways, and a restriction could then miss its tool.
  return PATTERN.test(text) || (NAME.test(text) && text === text.normalize());
}

/**
 * Refuses an operator's input that cannot be a tool's name.
 * @throws {Failure} `not_found`, as DeadBolt's callers expect.
 */
export function requireToolName(text: string): void {
  if (!isToolName(text)) throw new Failure("not_found", `a tool's name must be ${TOOL_NAME_GRAMMAR}`);
}

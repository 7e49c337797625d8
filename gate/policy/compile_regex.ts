import { RE2JS } from "re2js";
import { Failure, messageOf } from "../../host/failure.ts";

/** The limit on the text's length times the pattern's size, which is a match's worst case. It cannot be interrupted. */
const MAX_MATCH_WORK = 1 << 26;

/**
 * Compiles an RE2 pattern into a function that returns whether it occurs in a string, in linear time.
 * @throws {Failure} when the pattern is not RE2; the test throws on what is not a string or is too long.
 */
export function compileRegex(pattern: string): (text: unknown) => boolean {
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(pattern);
  } catch (error) {
    throw new Failure("rule_error", `matches() takes RE2 syntax: ${messageOf(error)}`);
  }
  const maxChars = Math.floor(MAX_MATCH_WORK / compiled.programSize());
  return (text) => {
    if (typeof text !== "string") throw new Failure("rule_error", "matches(): the value is not a string");
    if (text.length <= maxChars) return compiled.test(text);
    throw new Failure(
      "rule_error",
      `matches(): the text is longer than this pattern's limit of ${maxChars} characters`,
    );
  };
}

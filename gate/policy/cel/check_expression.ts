import { ParseError, TypeError as CelTypeError } from "@marcbachmann/cel-js";
import { messageOf } from "../../../host/failure.ts";
import { suggest } from "../../../host/suggest.ts";
import type { ExpressionKind } from "../compile_rules.ts";
import type { Language } from "./load_expressions.ts";

const VARIABLES = ["args", "tool", "agent", "dest", "cwd", "effects"];

/** Habits from other languages, and what CEL has in their place. */
const COMMON_MISTAKES: [RegExp, string][] = [
  [/[‘’“”]/, "write strings in plain quotes, as in 'text'"],
  [/[^\S\t\n\r ]/, "it has a no-break or other special space; type a plain one"],
  [/[=!]==/, "compare with == or !="],
  [/(?<![=!<>])=(?!=)/, "compare with =="],
  [/\b(and|or|not)\b/i, "write &&, || and ! for and, or and not"],
];

/** A comment, or a string in any of CEL's kinds of quote. */
const COMMENT_OR_STRING = /\/\/.*|("""|'''|"|')(?:\\.|[^\\])*?\1/g;
/** A character that looks like a plain space, or is invisible. Those that join or style an emoji are allowed. */
const HIDDEN =
  /(?!(?<=\p{Extended_Pictographic}\ufe0f?)(\u200d|\ufe0f))(?![ \t\r\n])[\p{Z}\p{Cc}\p{Default_Ignorable_Code_Point}]/u;

/** Returns what is wrong with a rule's expression, or undefined if it is valid. */
export function checkExpression(
  { environment }: Language,
  kind: ExpressionKind | "run",
  source: string,
): string | undefined {
  if (source.trim() === "") return "is empty; write an expression, or leave the key out";
  const { valid, type = "dyn", error } = environment.check(source);
  if (valid) {
    const hidden = describeHidden(source);
    if (hidden !== undefined) return hidden;
    if (/\bwithin\([\w.]+, *['"][^/]/.test(source)) return "must give within() its root in full, starting with /";
    if (kind === "run") return /^(dyn|string)$/.test(type) ? undefined : `must give a run's id as text, not a ${type}`;
    if (kind === "cost") return /^(dyn|int|double)$/.test(type) ? undefined : `must give a number, not a ${type}`;
    return /^(dyn|bool)$/.test(type) ? undefined : `must give true or false, not a value of type ${type}`;
  }
  if (!(error instanceof ParseError || error instanceof CelTypeError)) return `is not valid: ${messageOf(error)}`;
  const where = error.range === undefined ? "" : ` at character ${error.range.start + 1}`;
  const functions = environment.getDefinitions().functions.map((definition) => definition.name);
  return `is not valid CEL${where}: ${error.summary}${advise(error, source, functions)}`;
}

/**
 * Describes the first hidden character in an expression's strings. Text pasted from a document can contain such a
 * character, and the string then does not match what its author intended.
 */
function describeHidden(source: string): string | undefined {
  for (const { 0: text, 1: quote, index } of source.matchAll(COMMENT_OR_STRING)) {
    const found = quote === undefined ? null : HIDDEN.exec(text);
    if (found === null) continue;
    const hex = (found[0].codePointAt(0) ?? 0).toString(16).padStart(4, "0");
    const what = /\p{Z}/u.test(found[0]) ? "a no-break or other special space" : "an invisible character";
    const escape = hex.length > 4 ? `\\U${hex.padStart(8, "0")}` : `\\u${hex}`;
    return `has U+${hex.toUpperCase()}, ${what}, in a string at character ${index + found.index + 1}; ` +
      `type the text again, or write ${escape} if you mean it`;
  }
  return undefined;
}

function advise(error: ParseError | CelTypeError, source: string, functions: string[]): string {
  if (error.code === "unknown_variable") {
    const name = source.slice(error.range?.start, error.range?.end);
    return suggest(name, VARIABLES) || `; write args.${name} for an argument, or '${name}' for text`;
  }
  if (error.code === "no_matching_overload") {
    const [, name = ""] = /(\w+)\(/.exec(error.summary) ?? [];
    return functions.includes(name) ? "; check the number and types of its arguments" : suggest(name, functions);
  }
  if (error.code === "invalid_escape_sequence") return "; write a pattern as a raw string, as in r'\\\\d+'";
  const unquoted = source.replace(/'[^']*'|"[^"]*"/g, "''");
  const habit = error instanceof ParseError ? COMMON_MISTAKES.find(([sign]) => sign.test(unquoted)) : undefined;
  return habit === undefined ? "" : `; ${habit[1]}`;
}

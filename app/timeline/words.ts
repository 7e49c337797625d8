// Values as a person reads them, with no JSON syntax.
import { isObject, type Json, type JsonObject } from "../../seal/json.ts";

/** The arguments that best describe a call, in order of preference. */
const MAIN_ARGUMENTS = ["command", "cmd", "argv", "file_path", "file_paths", "notebook_path", "url"];
/** Arguments that a host adds to a shell call, and that are not shown. */
const ASIDES = ["description", "timeout", "timeout_ms"];

/** Formats a value on one line. Nested fields get dotted names. */
export function wordsOf(value: Json | undefined): string {
  if (Array.isArray(value)) return value.map(wordsOf).join(", ") || "none";
  if (!isObject(value)) return value === null ? "none" : String(value);
  // A number past 2^53 is kept as it was spelled.
  return Reflect.get(JSON, "isRawJSON")(value) ? String(value.rawJSON) : pairsOf(value, "").join(" ");
}

function pairsOf(object: JsonObject, prefix: string): string[] {
  return Object.entries(object).flatMap(([name, value]) => {
    if (isObject(value) && !Reflect.get(JSON, "isRawJSON")(value)) return pairsOf(value, `${prefix}${name}.`);
    return value === undefined ? [] : `${prefix}${name}=${quoted(wordsOf(value))}`;
  });
}

/** Formats a call's arguments, with its command or file first. */
export function argumentsInWords(args: JsonObject): string {
  const name = MAIN_ARGUMENTS.find((name) => typeof args[name] === "string" || Array.isArray(args[name]));
  if (name === undefined) return wordsOf(args);
  const main = args[name];
  const lead = Array.isArray(main) ? main.map((word) => quoted(wordsOf(word))).join(" ") : wordsOf(main);
  const hidden = ["command", "cmd"].includes(name) ? [name, ...ASIDES] : [name];
  const rest = wordsOf(Object.fromEntries(Object.entries(args).filter(([other]) => !hidden.includes(other))));
  return rest === "" ? lead : `${lead}  ${rest}`;
}

/** Returns every string, number and boolean in a value, as text. */
export function leavesOf(value: Json | undefined): string[] {
  if (typeof value !== "object") return value === undefined ? [] : [String(value)];
  return Object.values(value ?? {}).flatMap(leavesOf);
}

/** Truncates text to `maxChars`, and says how much was left out. */
export function shorten(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${text.slice(0, maxChars)}… (${text.length - maxChars} more characters)`;
}

function quoted(text: string): string {
  return text === "" || /\s/.test(text) ? `"${text}"` : text;
}

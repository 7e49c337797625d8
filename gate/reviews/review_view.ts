// Lays out a call's arguments for a person: the command or path first, and an edit as a diff. It is derived from the
// exact text that is signed, and a browser uses it too, so it must not use any API of Deno or Node.
import { diffArrays } from "diff";
import { isObject, type JsonObject, parseExact } from "../../seal/json.ts";
import type { SignableReview } from "../model/statement.ts";

/** Past this many changed lines, the old text is shown whole and then the new, which bounds the time that a diff takes. */
const MAX_EDIT_LENGTH = 1000;
const HEADLINE_NAMES = ["command", "cmd", "file_path", "filePath", "notebook_path", "path"];
const CONTENT_NAMES = ["content", "contents", "new_source", "file_text"];
const REPLACEMENT_NAMES = [["old_string", "new_string"], ["oldString", "newString"], ["oldText", "newText"]] as const;

/** One line of a diff. `@` heads a part of it. */
export interface DiffLine {
  readonly sign: "+" | "-" | " " | "@";
  readonly text: string;
}

/** All the arguments of a call, each in exactly one of these fields. Nothing is cut. */
export interface ReviewView {
  /** The command or path. */
  readonly headline?: { readonly name: string; readonly text: string };
  /** What would be written to a file. */
  readonly diff: DiffLine[];
  /** The other arguments, for `JSON.stringify`, which keeps every digit of a number. */
  readonly rest: JsonObject;
  /** The arguments that an approval ignores. */
  readonly incidental: JsonObject;
}

/** Sorts a review's arguments into the parts of its display. */
export function viewOf(
  { arguments_json, incidental }: Pick<SignableReview, "arguments_json" | "incidental">,
): ReviewView {
  const parsed = parseExact(arguments_json ?? "null");
  const entries = Object.entries(isObject(parsed) ? parsed : {});
  const rest = Object.fromEntries(entries.filter(([name]) => !incidental.includes(name)));
  const view = { rest, incidental: Object.fromEntries(entries.filter(([name]) => incidental.includes(name))) };
  const headline = takeText(rest, HEADLINE_NAMES);
  if (headline === undefined) return { ...view, diff: [] };
  if (headline.text.startsWith("*** Begin Patch\n")) return { ...view, diff: headline.text.split("\n").map(patchLine) };
  const isPath = /path$/i.test(headline.name);
  return {
    ...view,
    headline,
    diff: isPath ? [...takeContent(rest), ...takeReplacement(rest), ...takeEdits(rest)] : [],
  };
}

/** Removes the first of these arguments that is text, and returns it. */
function takeText(args: JsonObject, names: readonly string[]): ReviewView["headline"] {
  for (const name of names) {
    const text = args[name];
    if (typeof text !== "string") continue;
    delete args[name];
    return { name, text };
  }
  return undefined;
}

function takeContent(args: JsonObject): DiffLine[] {
  const content = takeText(args, CONTENT_NAMES);
  if (content === undefined) return [];
  const lines = content.text === "" ? [] : content.text.replace(/\n$/, "").split("\n");
  const heading = `${content.name}: ${
    lines.length === 0 ? "empty" : `${lines.length} line${lines.length > 1 ? "s" : ""}`
  }`;
  return [{ sign: "@", text: heading }, ...signed("+", lines)];
}

function takeReplacement(args: JsonObject): DiffLine[] {
  const names = REPLACEMENT_NAMES.find((pair) => pair.every((name) => typeof args[name] === "string"));
  if (names === undefined) return [];
  const [before = [], after = []] = names.map((name) => takeText(args, [name])?.text).map((text) =>
    text ? text.split("\n") : []
  );
  const changes = diffArrays(before, after, { maxEditLength: MAX_EDIT_LENGTH });
  const lines = changes?.flatMap(({ added, removed, value }) => signed(added ? "+" : removed ? "-" : " ", value));
  return [{ sign: "@", text: "replace" }, ...lines ?? [...signed("-", before), ...signed("+", after)]];
}

/** Removes the replacements from `edits` and returns their diff. Any other fields of its items stay in `edits`. */
function takeEdits(args: JsonObject): DiffLine[] {
  const { edits } = args;
  if (!Array.isArray(edits) || edits.length === 0) return [];
  const lines = edits.flatMap((edit) => isObject(edit) ? takeReplacement(edit) : []);
  if (edits.every((edit) => isObject(edit) && Object.keys(edit).length === 0)) delete args.edits;
  return lines;
}

function patchLine(line: string): DiffLine {
  const [sign] = line;
  return sign === "+" || sign === "-" || sign === " " ? { sign, text: line.slice(1) } : { sign: "@", text: line };
}

function signed(sign: DiffLine["sign"], lines: readonly string[]): DiffLine[] {
  return lines.map((text) => ({ sign, text }));
}

// Turns a word of the parse tree into the words that a program would be given. Globs stay as they are.
import type { ParameterExpansionPart, ParsedScript, SyntaxNode, Word, WordPart } from "unbash";
import { UNKNOWN } from "../words.ts";
import { FIELD } from "./reading.ts";

/** The shell state and operations that expansion needs. */
export interface Scope {
  readonly home: string;
  /** A variable's value, and whether the line itself has set it. */
  variable(name: string): { value: string; isOwn: boolean };
  /** Analyses a command substitution, and returns its output. */
  substitute(script: ParsedScript | undefined): string;
  /** Returns the name of a virtual file that contains `text`, for a process substitution. */
  fileOf(text: string): string;
  /** Analyses any substitutions inside a node, without computing the node's own value. */
  readSubstitutions(node: SyntaxNode): void;
  /** Counts text against the line's work limit, and returns it unchanged. */
  spend(text: string): string;
}

/** Expands a word into the arguments that it becomes. */
export function expandWord(word: Word, scope: Scope): string[] {
  const text = expand(word, scope, true);
  const hasQuotes = word.parts?.some(({ type }) => type.endsWith("Quoted")) && !text.includes(FIELD);
  const hasBraces = word.parts?.some(({ type }) => type === "BraceExpansion");
  const words = (hasBraces ? expandBraces(text, scope) : [text]).flatMap((each) => each.split(FIELD));
  return words.filter((each) => hasQuotes || each !== "").map(scope.spend);
}

/** Expands a word without splitting it, as in an assignment. */
export function expandText(word: Word | undefined, scope: Scope): string {
  return word === undefined ? "" : expand(word, scope, false).replaceAll(FIELD, " ");
}

/** Expands and joins the parts of a word or a here-document. */
export function expandParts(parts: readonly WordPart[], scope: Scope, splits = false): string {
  return parts.map((part) => scope.spend(expandPart(part, scope, splits))).join("");
}

/** Returns the variables whose whole values become part of a word. `${#NAME}` and `${NAME:+set}` show none. */
export function variablesIn(node: SyntaxNode | WordPart): string[] {
  if (node.type === "Word" || node.type === "DoubleQuoted") return node.parts?.flatMap(variablesIn) ?? [];
  if (node.type === "SimpleExpansion") return [node.text.slice(1)];
  if (node.type !== "ParameterExpansion" || node.prefix !== undefined) return [];
  const { operation, parameter } = node;
  return operation === undefined || operation.type === "Default" && !operation.operator.endsWith("+")
    ? [parameter]
    : [];
}

function expand({ text, value, parts }: Word, scope: Scope, splits: boolean): string {
  const expanded = parts === undefined ? value : expandParts(parts, scope, splits);
  const tilde = /^(\w+=)?~([\w-]*)(?=\/|$)/.exec(text);
  if (tilde === null) return expanded;
  const [whole, name = "", user] = tilde;
  return name + (user ? `${scope.home}/../${user}` : scope.home) + expanded.slice(whole.length);
}

function expandPart(part: WordPart, scope: Scope, splits: boolean): string {
  const split = (text: string): string => splits ? text.replace(/\s+/g, FIELD) : text;
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
    case "Glob":
      return part.value;
    case "DoubleQuoted":
    case "LocaleString":
      return expandParts(part.parts, scope);
    case "SimpleExpansion":
    case "ParameterExpansion": {
      const { value, isOwn } = scope.variable(part.type === "SimpleExpansion" ? part.text.slice(1) : part.parameter);
      const text = part.type === "SimpleExpansion" ? value : operate(part, value, scope);
      return isOwn ? split(text) : text;
    }
    case "CommandExpansion":
      return split(scope.substitute(part.script).trimEnd());
    case "ProcessSubstitution":
      return scope.fileOf(scope.substitute(part.script));
    case "BraceExpansion":
      return part.parts === undefined ? part.text : `{${expandParts(part.parts, scope)}}`;
    case "ExtendedGlob":
      scope.readSubstitutions(part);
      return "*";
    case "ArithmeticExpansion":
      scope.readSubstitutions(part);
      return "0";
  }
}

function operate(part: ParameterExpansionPart, value: string, scope: Scope): string {
  const { operation, prefix, index } = part;
  if (index !== undefined) scope.readSubstitutions(index);
  if (operation === undefined) return prefix === undefined ? value : UNKNOWN;
  if (operation.type === "Default") {
    const other = expandText(operation.operand, scope);
    if (operation.operator.endsWith("?")) return value;
    return operation.operator.endsWith("+") || value === "" || value === UNKNOWN && other !== "" ? other : value;
  }
  if (operation.type !== "Remove") {
    scope.readSubstitutions(operation);
    return UNKNOWN;
  }
  // Only the usual patterns are handled: at most one `*`, on the side that is removed, as in `${name%.*}`.
  const { operator } = operation;
  const pattern = expandText(operation.operand, scope);
  const isSuffix = operator.startsWith("%");
  const mark = pattern.replace(isSuffix ? /\*$/ : /^\*/, "");
  if (/[*?[]/.test(mark)) return UNKNOWN;
  const takesLast = isSuffix === (mark === pattern || operator.length === 1);
  const at = takesLast ? value.lastIndexOf(mark) : value.indexOf(mark);
  if (at < 0 || mark === pattern && !(isSuffix ? value.endsWith(mark) : at === 0)) return value;
  return isSuffix ? value.slice(0, at) : value.slice(at + mark.length);
}

/** Expands braces. A range becomes only its two ends, which is enough to tell where the files are. */
function expandBraces(text: string, scope: Scope): string[] {
  for (const { 0: whole, 1: inner = "", index } of text.matchAll(/\{([^{}]*)\}/g)) {
    const items = inner.includes(",") ? inner.split(",") : inner.split("..", 2);
    if (items.length < 2) continue;
    const [before, after] = [text.slice(0, index), text.slice(index + whole.length)];
    return items.flatMap((item) => expandBraces(scope.spend(before + item + after), scope));
  }
  return [text];
}

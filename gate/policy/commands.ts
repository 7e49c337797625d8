import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word } from "unbash";
import { Failure } from "../../host/failure.ts";
import { whyTooLarge } from "../effects/shell/check_size.ts";
import { openEnded } from "./open_ended.ts";

/** Syntax that only groups commands or is literal text. Whatever is not listed is refused. */
const PLAIN = new Set<SyntaxNode["type"]>([
  ...["Script", "Statement", "Command", "Pipeline", "AndOr", "Time", "Negation", "Subshell", "BraceGroup"] as const,
  ...["CompoundList", "If", "Elif", "While", "Redirected", "Redirect", "FileDescriptor", "HereString"] as const,
  ...["HereDoc", "HereDocDelimiter", "HereDocBody", "Word", "Literal", "SingleQuoted", "DoubleQuoted"] as const,
  ...["CommandExpansion", "ProcessSubstitution"] as const,
]);

/**
 * Returns the words of every simple command in a Bash line, including those in pipes, lists and substitutions. A
 * command's words are unknown from its first substitution on, and reading those throws.
 * @throws {Failure} on an assignment, a redirect to or from a file, and what cannot be known without running it.
 */
export function commands(line: string): string[][] {
  checkSize(line);
  if (/[^\P{Cc}\t\n]/u.test(line)) throw refuse("has a control character");
  // Bash joins continued lines before it reads anything, so `$\` and `(` on the next line make a substitution.
  if (/(?<! )\\\n|\\$/.test(line)) throw refuse("ends a line with a backslash that has no space before it");
  const found: string[][] = [];
  const visit = (node: SyntaxNode): void => {
    check(node);
    if (node.type === "Command" && node.name !== undefined) found.push(wordsOf(node.name, node.args));
    forEachChild(node, visit);
  };
  visit(parse(line));
  return found;
}

/**
 * Returns every word in a Bash line, without its quotes. Unlike {@link commands}, it accepts any syntax, so it does not
 * show what would run.
 * @throws {Failure} when the line is too large to read.
 */
export function wordsIn(line: string): string[] {
  checkSize(line);
  const words: string[] = [];
  const visit = (node: SyntaxNode): void => {
    if (node.type === "Word") words.push(node.value);
    forEachChild(node, visit);
  };
  visit(parse(line));
  return words;
}

function checkSize(line: string): void {
  const why = whyTooLarge(line);
  if (why !== undefined) throw refuse(why);
}

function check(node: SyntaxNode): void {
  if (node.type === "Assignment") throw refuse("sets a variable");
  if (!PLAIN.has(node.type)) {
    throw refuse(`has a part that cannot be known without running it (${node.type.replace(/\B(?=[A-Z])/g, " ")})`);
  }
  const isBroken = node.type === "Script" && "errors" in node && Boolean(node.errors?.length) ||
    node.type === "HereDoc" && node.closing === undefined ||
    (node.type === "CommandExpansion" || node.type === "ProcessSubstitution") && node.script === undefined;
  if (isBroken) throw refuse("is not valid Bash");
  // Backslashes between backticks are read twice, by rules that the parser does not follow in full.
  if (node.type === "CommandExpansion" && node.text.startsWith("`") && node.text.includes("\\")) {
    throw refuse("has a backslash between backticks; use $( )");
  }
  if (node.type === "Redirect" && !isHarmless(node)) throw refuse("redirects to or from a file");
  // Bash expands a tilde at the start of a word, and after `=` or `:` in one that looks like an assignment.
  if (node.type === "Word" && /^(\w+\+?=([^:]*:)*)?~/.test(node.text)) {
    throw refuse("has ~; give the path in full");
  }
}

/**
 * Whether a redirect touches no file. `&>` is left out because a POSIX shell reads it as the end of one command and the
 * start of another.
 */
function isHarmless({ operator, target }: Redirect): boolean {
  if (operator === ">&" || operator === "<&") return /^(\d+|-)$/.test(target?.text ?? "");
  return target?.text === "/dev/null" && !operator.startsWith("&");
}

function wordsOf(name: Word, args: Command["args"]): string[] {
  if (hasSubstitution(name)) throw refuse("takes a command's name from another command's output");
  const words = [name.value];
  for (const word of args) {
    if (word.type === "Assignment") throw refuse("sets a variable");
    if (hasSubstitution(word)) return openEnded(words);
    words.push(word.value);
  }
  return words;
}

function hasSubstitution(word: Word): boolean {
  return word.parts?.some((part) =>
    part.type === "DoubleQuoted" ? part.parts.some(isSubstitution) : isSubstitution(part)
  ) ??
    false;
}

function isSubstitution(node: SyntaxNode): boolean {
  return node.type === "CommandExpansion" || node.type === "ProcessSubstitution";
}

function refuse(why: string): Failure {
  return new Failure("rule_error", `commands(): the line ${why}`);
}

// Words after expansion, and the patterns by which the tables pick commands.
import { matches } from "../../host/pattern.ts";

/** A placeholder, inside a word, for text that cannot be known without running the line. */
export const UNKNOWN = "\uE000";

/** Unknown text that comes from the network. */
export const DOWNLOADED = `${UNKNOWN}\uE001`;

/** A program and its arguments. */
export interface Command {
  /** The program's name, without its directory or version. */
  readonly program: string;
  readonly args: readonly string[];
  /** The `NAME=value` words before it. */
  readonly variables?: readonly string[];
}

/**
 * A pattern that matches commands. In each field `|` separates alternatives, and `*` stands for any run of characters.
 */
export interface CommandPattern {
  /** The program and its subcommands, with any flags between them ignored. `**` skips any number of words. */
  readonly run: string;
  /**
   * Arguments that must all be present, separated by spaces. `-f` also matches `-rf`, `-X=PUT` matches `-X PUT`, and
   * `$` matches any word with unknown text.
   */
  readonly with?: string;
  /** Arguments that must all be absent. */
  readonly unless?: string;
}

/** An entry that matches a command, and the arguments after its subcommands. */
export interface Match<Entry> {
  readonly entry: Entry;
  readonly rest: readonly string[];
}

const NO_EFFECT_FLAGS = "--help|-help|--dry-run|--dryrun|--dry_run|-dry-run|--what-if|-WhatIf";
const REAL_RUN_FLAGS = "--dry-run=none|--dry-run=false|--no-dry-run";

const MAX_CACHED_PROGRAMS = 1024;

const indexes = new WeakMap<readonly CommandPattern[], Map<string, CommandPattern[]>>();
const lists = new Map<string, { plain: Set<string>; globs: string[] }>();
const spellings = new WeakMap<Command, Set<string>>();

/** Returns every entry of a table that matches a command, in the table's order. */
export function lookUp<Entry extends CommandPattern>(table: readonly Entry[], command: Command): Match<Entry>[] {
  return entriesFor(table, command.program).flatMap((entry) => {
    const end = endOfSubcommands(entry.run.split(" ").slice(1), command.args);
    const fits = end !== undefined && (entry.with?.split(" ").every((needed) => has(command, needed)) ?? true) &&
      !(entry.unless !== undefined && has(command, entry.unless));
    return fits ? [{ entry, rest: command.args.slice(end) }] : [];
  });
}

/** Returns whether a command has any of `alternatives`, written as in {@link CommandPattern.with}. */
export function has(command: Command, alternatives: string): boolean {
  const spelled = spellings.getOrInsertComputed(command, spellingsOf);
  const { plain, globs } = parseAlternatives(alternatives);
  return !plain.isDisjointFrom(spelled) || globs.some((glob) => spelled.values().some((word) => matches(glob, word)));
}

/** Returns whether a command only prints its help, or is a dry run. */
export function isDryRun(command: Command): boolean {
  return has(command, NO_EFFECT_FLAGS) && !has(command, REAL_RUN_FLAGS);
}

/** Returns whether a word matches any of the `|`-separated patterns in `alternatives`. */
export function isOneOf(word: string, alternatives: string | undefined): boolean {
  if (alternatives === undefined) return false;
  const { plain, globs } = parseAlternatives(alternatives);
  return plain.has(word) || globs.some((glob) => matches(glob, word));
}

/** Whether a word is an option. */
export function isFlag(word: string): boolean {
  return word.length > 1 && word.startsWith("-");
}

/** Returns the name that the tables use for a program, given its path or a package such as `@scope/tool@2`. */
export function programName(word: string): string {
  const name = baseName(word).replace(/(?<=.)@[^@]*$/, "").toLowerCase();
  return /^(python|pip|ruby|perl|php|mkfs|node)(?:[\d.]+|js|\.(?:ext\d|xfs|btrfs|v?fat|ntfs))$/.exec(name)?.[1] ?? name;
}

/** The last part of a path. */
export function baseName(path: string): string {
  return path.split("/").findLast((part) => part !== "") ?? "";
}

/** Splits and caches a list of alternatives. They come only from tables and policies, so the cache stays small. */
function parseAlternatives(alternatives: string): { plain: Set<string>; globs: string[] } {
  return lists.getOrInsertComputed(alternatives, () => {
    const all = alternatives.split("|");
    return { plain: new Set(all), globs: all.filter((pattern) => pattern.includes("*")) };
  });
}

/**
 * Returns a table's entries for one program, and caches them. A hook looks up only a few programs, so searching for
 * each is cheaper than indexing the whole table.
 */
function entriesFor<Entry extends CommandPattern>(table: readonly Entry[], program: string): Entry[] {
  const index = indexes.getOrInsertComputed(table, () => new Map());
  if (index.size > MAX_CACHED_PROGRAMS) index.clear();
  const names = ({ run }: Entry): boolean => run.split(" ", 1).join().toLowerCase().split("|").includes(program);
  const search = (): Entry[] => table.filter((entry) => entry.run.toLowerCase().includes(program) && names(entry));
  return program === "" ? [] : index.getOrInsertComputed(program, search) as Entry[];
}

/**
 * Returns the index after the `wanted` subcommands, or undefined if they do not match. A word after a flag may be that
 * flag's value or a subcommand, so both possibilities are tracked.
 */
function endOfSubcommands(wanted: readonly string[], args: readonly string[]): number | undefined {
  if (wanted.length === 0) return 0;
  let reached = new Set([0]);
  for (const [at, word] of args.entries()) {
    if (isFlag(word) || word.startsWith("+")) continue;
    const before = args[at - 1] ?? "";
    const next = new Set(isFlag(before) && !before.includes("=") ? reached : []);
    for (const count of reached) {
      if (wanted[count] === "**") {
        next.add(count);
        reached.add(count + 1);
      } else if (isOneOf(word, wanted[count])) next.add(count + 1);
    }
    if (next.has(wanted.length)) return at + 1;
    if (next.size === 0) return undefined;
    reached = next;
  }
  return undefined;
}

function spellingsOf({ args, variables = [] }: Command): Set<string> {
  const spelled = new Set(variables);
  for (const [at, word] of args.entries()) {
    spelled.add(word);
    if (word.includes(UNKNOWN)) spelled.add("$");
    if (!isFlag(word)) continue;
    if (word.includes("=")) spelled.add(word.slice(0, word.indexOf("=")));
    else if (at + 1 < args.length) spelled.add(`${word}=${args[at + 1]}`);
    if (word[1] === "-") continue;
    spelled.add(`${word.slice(0, 2)}=${word.slice(2)}`);
    const letters = /^-([a-z\d]{1,8})(?![a-z\d])/i.exec(word)?.[1] ?? "";
    for (const letter of letters) spelled.add(`-${letter}`);
    if (word.length === letters.length + 1) spelled.add(`-${letters.at(-1)}=${args[at + 1]}`);
  }
  return spelled;
}

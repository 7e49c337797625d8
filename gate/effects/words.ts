// Words after expansion, and the patterns by which the tables pick commands.
import { matches } from "../../host/pattern.ts";

/** Stands in a word for text that only running the line would tell. */
export const UNKNOWN = "\uE000";

/** Unknown text that comes from the network. */
export const DOWNLOADED = `${UNKNOWN}\uE001`;

/** A program and its arguments. */
export interface Command {
  /** Without its directory or version. */
  readonly program: string;
  readonly args: readonly string[];
  /** The `NAME=value` words before it. */
  readonly variables?: readonly string[];
}

/** Picks commands. In each field `|` separates alternatives, and `*` stands for any run of characters. */
export interface CommandPattern {
  /** The program and its subcommands, with any flags between them ignored. `**` skips any number of words. */
  readonly run: string;
  /** Arguments that must all be there. `-f` is also found in `-rf`, `-X=PUT` in `-X PUT`, and `$` in any unknown word. */
  readonly with?: string;
  /** Arguments of which none may be there. */
  readonly unless?: string;
}

/** An entry that fits a command, and the arguments after its subcommands. */
export interface Match<Entry> {
  readonly entry: Entry;
  readonly rest: readonly string[];
}

const NO_EFFECT_FLAGS = "--help|-help|--dry-run|--dryrun|--dry_run|-dry-run|--what-if|-WhatIf";
const REAL_RUN_FLAGS = "--dry-run=none|--dry-run=false|--no-dry-run";

const MAX_REMEMBERED_PROGRAMS = 1024;

const indexes = new WeakMap<readonly CommandPattern[], Map<string, CommandPattern[]>>();
const lists = new Map<string, { plain: Set<string>; globs: string[] }>();
const spellings = new WeakMap<Command, Set<string>>();

/** Every entry of a table that fits a command, in the table's order. */
export function lookUp<Entry extends CommandPattern>(table: readonly Entry[], command: Command): Match<Entry>[] {
  return entriesFor(table, command.program).flatMap((entry) => {
    const end = endOfSubcommands(entry.run.split(" ").slice(1), command.args);
    const fits = end !== undefined && (entry.with?.split(" ").every((needed) => has(command, needed)) ?? true) &&
      !(entry.unless !== undefined && has(command, entry.unless));
    return fits ? [{ entry, rest: command.args.slice(end) }] : [];
  });
}

/** Whether a command has any of the arguments in `alternatives`, as {@link CommandPattern.with} spells them. */
export function has(command: Command, alternatives: string): boolean {
  const spelled = spellings.getOrInsertComputed(command, spellingsOf);
  const { plain, globs } = parsed(alternatives);
  return !plain.isDisjointFrom(spelled) || globs.some((glob) => spelled.values().some((word) => matches(glob, word)));
}

/** Whether a command only prints its help, or what it would do. */
export function isRehearsal(command: Command): boolean {
  return has(command, NO_EFFECT_FLAGS) && !has(command, REAL_RUN_FLAGS);
}

/** Whether a word fits any of `alternatives`. */
export function isOneOf(word: string, alternatives: string | undefined): boolean {
  if (alternatives === undefined) return false;
  const { plain, globs } = parsed(alternatives);
  return plain.has(word) || globs.some((glob) => matches(glob, word));
}

/** Whether a word is an option. */
export function isFlag(word: string): boolean {
  return word.length > 1 && word.startsWith("-");
}

/** The name under which the tables know the program at a path, or in a package such as `@scope/tool@2`. */
export function programName(word: string): string {
  const name = baseName(word).replace(/(?<=.)@[^@]*$/, "").toLowerCase();
  return /^(python|pip|ruby|perl|php|mkfs|node)(?:[\d.]+|js|\.(?:ext\d|xfs|btrfs|v?fat|ntfs))$/.exec(name)?.[1] ?? name;
}

/** The last part of a path. */
export function baseName(path: string): string {
  return path.split("/").findLast((part) => part !== "") ?? "";
}

/** Alternatives come only from tables and policies, so there are few to remember. */
function parsed(alternatives: string): { plain: Set<string>; globs: string[] } {
  return lists.getOrInsertComputed(alternatives, () => {
    const all = alternatives.split("|");
    return { plain: new Set(all), globs: all.filter((pattern) => pattern.includes("*")) };
  });
}

/** A hook looks up a few programs once, so a table is searched for each, and not indexed whole. */
function entriesFor<Entry extends CommandPattern>(table: readonly Entry[], program: string): Entry[] {
  const index = indexes.getOrInsertComputed(table, () => new Map());
  if (index.size > MAX_REMEMBERED_PROGRAMS) index.clear();
  const names = ({ run }: Entry): boolean => run.split(" ", 1).join().toLowerCase().split("|").includes(program);
  const search = (): Entry[] => table.filter((entry) => entry.run.toLowerCase().includes(program) && names(entry));
  return program === "" ? [] : index.getOrInsertComputed(program, search) as Entry[];
}

/** Where the subcommands end. A word after a flag may be that flag's value, so both readings are followed at once. */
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

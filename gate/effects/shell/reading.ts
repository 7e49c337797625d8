// The result of analysing a shell line, and the shell state that is tracked along the way.
import type { Env } from "../../../host/paths.ts";
import type { Usage } from "../accesses.ts";
import type { Disk } from "../disk.ts";
import { normalize } from "../within.ts";
import { type Command, UNKNOWN } from "../words.ts";

/** One command that a line would run, with its words expanded. A redirect or an assignment has no program. */
export interface Run extends Command, Usage {
  /** The directory that it runs in, and others if a `cd` before it may have failed or been skipped. */
  readonly dirs: readonly string[];
  /** What it reads from standard input. */
  readonly input?: string;
  readonly place?: "remote" | "container";
  /** Where its output goes, if not to the agent. */
  readonly feeds?: "pipe" | "word" | "variables" | "nothing";
  /** Set if it runs only when an earlier command has failed, as after `||`. */
  readonly afterFailure?: boolean;
  /** Set if it runs code that is not written in the line: code that is unknown, or is downloaded. */
  readonly runs?: "unknown" | "downloaded";
}

/** The result of analysing a shell line. */
export interface Reading {
  readonly runs: Run[];
  /** The names of the variables that it takes from its environment. */
  readonly variables: Set<string>;
  /** The text that it writes to files, by absolute path. A directory that it creates has empty text. */
  readonly files: Map<string, string>;
  /** Why the line could not be fully analysed. */
  problem?: "syntax" | "size";
}

/** The machine that a call would run on. */
export interface Machine {
  readonly env: Env;
  readonly home: string;
  readonly disk: Disk;
}

/** The state of a shell. A subshell inherits it, and cannot change its parent's. */
export interface Shell extends Pick<Run, "feeds"> {
  place?: Run["place"];
  dirs: readonly string[];
  /** The directory that the shell stays in if the last `cd` fails. */
  ifCdFails?: string;
  stopsOnError?: boolean;
  afterFailure?: boolean;
  /** A subshell's variables have its parent's as their prototype. */
  readonly vars: Record<string, string>;
}

/** The commands whose arguments are assignments. */
export const DECLARES = "export|declare|local|readonly|typeset";

/** Separates the words inside an expansion, such as an array's items. */
export const FIELD = "\uE002";

const MAX_DIRS = 8;

/** Returns a copy of a shell. Changes to the copy do not affect the original. */
export function subshell(shell: Shell, changes: Partial<Shell> = {}): Shell {
  return { ...shell, vars: Object.create(shell.vars), ...changes };
}

/** Joins lists of the directories that a shell may be in. Past a limit, the rest count as one unknown directory. */
export function eitherDir(...lists: (readonly string[])[]): string[] {
  const dirs = [...new Set(lists.flat())];
  return dirs.length > MAX_DIRS ? [...dirs.slice(0, MAX_DIRS - 1), UNKNOWN] : dirs;
}

/** Joins a relative path to a directory. The result starts with {@link UNKNOWN} if its location is unknown. */
export function anchor(path: string, dir: string): string {
  return path.startsWith("/") || path.startsWith(UNKNOWN) ? path : `${dir}/${path}`;
}

/** Returns the absolute path that a word names from a shell's directory, without looking at the disk. */
export function pathIn({ dirs: [dir = UNKNOWN] }: Pick<Run, "dirs">, word: string): string {
  const path = anchor(word, dir);
  return path.startsWith("/") ? normalize(path) : path;
}

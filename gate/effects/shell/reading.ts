// What reading a shell line gives, and the state that is kept meanwhile.
import type { Env } from "../../../host/paths.ts";
import type { Usage } from "../accesses.ts";
import type { Disk } from "../disk.ts";
import { normalize } from "../within.ts";
import { type Command, UNKNOWN } from "../words.ts";

/** One command that a line would run, with its words expanded. A redirect or an assignment has no program. */
export interface Run extends Command, Usage {
  /** The directory that it runs in, and a second if the `cd` before it may have failed. */
  readonly dirs: readonly string[];
  /** What it reads from standard input. */
  readonly input?: string;
  readonly place?: "remote" | "container";
  /** Where its output goes, if not to the agent. */
  readonly feeds?: "pipe" | "word" | "variables" | "nothing";
  /** Whether it runs code that the line does not spell out. */
  readonly runs?: "unknown" | "downloaded";
}

/** All that is known of a line. */
export interface Reading {
  readonly runs: Run[];
  /** The names of the variables that it takes from its environment. */
  readonly variables: Set<string>;
  /** The text that it puts in files, by absolute path. A directory that it makes has none. */
  readonly files: Map<string, string>;
  /** Why it is not understood in full. */
  problem?: "syntax" | "size";
}

/** The machine that a call would run on. */
export interface Machine {
  readonly env: Env;
  readonly home: string;
  readonly disk: Disk;
}

/** What a shell passes on to its subshells, and they cannot change. */
export interface Shell extends Pick<Run, "feeds"> {
  place?: Run["place"];
  dirs: readonly string[];
  /** Where it still is if the last `cd` fails. */
  ifCdFails?: string;
  stopsOnError?: boolean;
  /** A subshell's variables have its parent's as their prototype. */
  readonly vars: Record<string, string>;
}

/** The commands whose arguments are assignments. */
export const DECLARES = "export|declare|local|readonly|typeset";

/** Separates the words inside an expansion, such as an array's items. */
export const FIELD = "\uE002";

/** A copy of a shell, whose changes do not come back. */
export function subshell(shell: Shell, changes: Partial<Shell> = {}): Shell {
  return { ...shell, vars: Object.create(shell.vars), ...changes };
}

/** A path from a directory. It starts with {@link UNKNOWN} if where it is cannot be told. */
export function anchor(path: string, dir: string): string {
  return path.startsWith("/") || path.startsWith(UNKNOWN) ? path : `${dir}/${path}`;
}

/** The absolute path that a word names in a shell's directory, by its text alone. */
export function pathIn({ dirs: [dir = UNKNOWN] }: Pick<Run, "dirs">, word: string): string {
  const path = anchor(word, dir);
  return path.startsWith("/") ? normalize(path) : path;
}

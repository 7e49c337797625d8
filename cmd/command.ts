import type { ProgramName } from "../host/called_as.ts";
import type { Parameter } from "./flags.ts";

/** Named flags or arguments. Flags are written in camel case here and in kebab case on the command line. */
export type Parameters = Record<string, Parameter<unknown>>;

/** The parsed value of each parameter. */
export type Values<P extends Parameters> = { [K in keyof P]: P[K] extends Parameter<infer T> ? T : never };

/** How a command was called. */
export interface Invocation {
  /** The name to print wherever the program names itself. */
  name: ProgramName;
  /** What to print before a command's name in advice: `heddle`, `heddle gate`, `shuttle` or `deadbolt`. */
  prefix: string;
  /** The words that `rest` takes. */
  rest: string[];
}

/** One command: what it takes, and what it does with it. */
export interface Command<F extends Parameters = Parameters, A extends Parameters = Parameters> {
  brief: string;
  /** More for `--help`, when one line is not enough. */
  details?: string;
  /** Command lines for `--help`, each from the command on, such as `kill --agent worker`. */
  examples: readonly [string, ...string[]];
  flags?: F;
  /** Positional arguments, in order. */
  args?: A;
  /** Any number of words, such as a command after `--`. Beside `args`, it takes only those after `--`. */
  rest?: Parameter<string>;
  /** The exit code of a failure, if it differs from the usual one for gate or workflow commands. */
  failureExit?: number;
  /** Runs the command, and returns the exit code, or nothing for 0. */
  run(values: Values<F> & Values<A>, call: Invocation): void | number | Promise<void | number>;
}

/** Declares a command, so that `run` is typed by its flags and arguments. */
export function defineCommand<F extends Parameters = Record<never, never>, A extends Parameters = Record<never, never>>(
  definition: Command<F, A>,
): Command<F, A> {
  return definition;
}

/** Thrown by a command whose flags do not go together. */
export class UsageError extends Error {}

/** Loads a command. Nothing is loaded for commands that are not called, which keeps start-up short. */
export type CommandLoader = () => Promise<{ default: Command }>;

/** The commands under one word, such as `gate`, or under the program's name. */
export interface Group {
  brief: string;
  /** Whose conventions the commands follow for failures and repeated flags. Inherited when absent. */
  half?: "gate" | "shuttle";
  /** Flags that may also come before the command, and whether each takes a value. */
  leadingFlags?: Record<string, "value" | "switch">;
  commands: Record<string, CommandLoader | Group>;
  /** Headings for `--help`, each keyed by the first command under it. */
  headings?: Record<string, string>;
  /** The command that the group's own word runs, when none of `commands` follows it. */
  own?: CommandLoader;
}

import type { ProgramName } from "../host/called_as.ts";
import type { Parameter } from "./flags.ts";

/** Named flags or arguments. Flags are written in camel case here and in kebab case on the command line. */
export type Parameters = Record<string, Parameter<unknown>>;

/** What parsing gives for each parameter. */
export type Values<P extends Parameters> = { [K in keyof P]: P[K] extends Parameter<infer T> ? T : never };

/** How a verb was called. */
export interface Invocation {
  /** The name to print wherever the program names itself. */
  name: ProgramName;
  /** What stands before this half's verbs in advice: `heddle`, `heddle gate`, `shuttle` or `deadbolt`. */
  prefix: string;
  /** The words that `rest` takes. */
  rest: string[];
}

/** One verb: what it takes, and what it does with it. */
export interface Verb<F extends Parameters = Parameters, A extends Parameters = Parameters> {
  brief: string;
  /** More for `--help`, when one line is not enough. */
  details?: string;
  /** Command lines for `--help`, each from the verb on, such as `kill --agent worker`. */
  examples: readonly [string, ...string[]];
  flags?: F;
  /** Positional arguments, in order. */
  args?: A;
  /** Any number of words, such as a command after `--`. Beside `args`, it takes only those after `--`. */
  rest?: Parameter<string>;
  /** The exit code of a failure, where it is not that of the verb's half. */
  failureExit?: number;
  /** Gives the exit code, or nothing for 0. */
  run(values: Values<F> & Values<A>, call: Invocation): void | number | Promise<void | number>;
}

/** Declares a verb, so that `run` is typed by its flags and arguments. */
export function verb<F extends Parameters = Record<never, never>, A extends Parameters = Record<never, never>>(
  definition: Verb<F, A>,
): Verb<F, A> {
  return definition;
}

/** Thrown by a verb whose flags do not go together. */
export class UsageError extends Error {}

/** Loads a verb. Nothing is loaded for verbs that are not called, which keeps start-up short. */
export type VerbLoader = () => Promise<{ default: Verb }>;

/** Verbs that stand under one word, or under the program's name. */
export interface Group {
  brief: string;
  /** Whose conventions the verbs follow for failures and repeated flags. Inherited when absent. */
  half?: "gate" | "shuttle";
  /** Flags that may also stand before the verb, and whether each takes a value. */
  leadingFlags?: Record<string, "value" | "switch">;
  verbs: Record<string, VerbLoader | Group>;
  /** Titles for `--help`, each keyed by the first of the verbs that it stands over. */
  headings?: Record<string, string>;
  /** The verb that the group's own word runs, when none of `verbs` follows it. */
  own?: VerbLoader;
}

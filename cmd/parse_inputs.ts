// Reads a command's flags and arguments from the words of a command line, as DeadBolt and shuttle both do.
import { messageOf } from "../host/failure.ts";
import { suggest } from "../host/suggest.ts";
import { type Command, UsageError } from "./command.ts";
import { flagName, type Parameter } from "./flags.ts";

/** A flag, with any value after `=`. Other words that start with a dash, such as `-1`, are values. */
const FLAG = /^(--[a-z][\w.-]*|-[a-z]+$)(?:=(.*))?$/is;

/** A command's flags and named arguments, and the words that its `rest` takes. */
export interface Inputs {
  values: Record<string, unknown>;
  rest: string[];
}

/** A command line, split into flags and arguments but not yet validated. A flag without a value has `undefined`. */
interface Words {
  flags: Map<string, string | undefined>;
  positional: string[];
  /** The words after `--`. */
  escaped: string[];
}

/** Returns whether a command line asks for help before any `--`. */
export function asksForHelp(inputs: readonly string[]): boolean {
  return (inputs.find((word) => ["--help", "-h", "--"].includes(word)) ?? "--") !== "--";
}

/**
 * Parses a command's command line. A repeated flag is a mistake unless `lastFlagWins` is set.
 * @throws {UsageError} with one line for each mistake.
 */
export function parseInputs(inputs: readonly string[], command: Command, options: { lastFlagWins: boolean }): Inputs {
  const { flags, positional, escaped } = sortWords(inputs, command, options);
  const args = Object.entries(command.args ?? {});
  const words = command.args && command.rest ? positional : [...positional, ...escaped];
  const rest = command.rest === undefined ? [] : command.args ? escaped : words.splice(0);
  if (words.length > args.length) {
    throw new UsageError(`unexpected argument "${words[args.length]}"${adviseEscape(inputs, command)}`);
  }

  const values: Inputs["values"] = {};
  const mistakes: string[] = [];
  const read = (key: string, name: string, parameter: Parameter<unknown>, input = parameter.default): void => {
    if (input === undefined) return void (parameter.optional || mistakes.push(`${name} is required`));
    try {
      values[key] = parameter.parse(input);
    } catch (error) {
      mistakes.push(`${name} cannot be "${input}": ${messageOf(error)}`);
    }
  };
  args.forEach(([key, arg], at) => read(key, arg.placeholder ?? key, arg, words[at]));
  if (command.rest && !command.args && !command.rest.optional && rest.length === 0) {
    mistakes.push(`${command.rest.placeholder} is required`);
  }
  for (const [key, flag] of Object.entries(command.flags ?? {})) {
    const [name, input] = [flagName(key), flags.get(key)];
    if (flag.placeholder === undefined) read(key, name, flag, input ?? String(flags.has(key)));
    else if (input !== undefined || !flags.has(key)) read(key, name, flag, input);
    else if (flag.inferEmpty) read(key, name, flag, "");
    else mistakes.push(`${name} needs a value`);
  }
  if (mistakes.length > 0) throw new UsageError(mistakes.join("\n"));
  return { values, rest };
}

function sortWords(inputs: readonly string[], command: Command, { lastFlagWins }: { lastFlagWins: boolean }): Words {
  const known = new Map(Object.entries(command.flags ?? {}).map(([key, flag]) => [flagName(key), { key, flag }]));
  const end = inputs.includes("--") ? inputs.indexOf("--") : inputs.length;
  const words: Words = { flags: new Map(), positional: [], escaped: inputs.slice(end + 1) };
  for (let at = 0; at < end; at++) {
    const [word = "", next = ""] = [inputs[at], inputs[at + 1]];
    const [, name, joined] = FLAG.exec(word) ?? [];
    if (name === undefined) {
      words.positional.push(word);
      continue;
    }
    const { key, flag } = known.get(name) ?? {};
    if (key === undefined) {
      throw new UsageError(`unknown flag ${name}${suggest(name, known.keys()) || adviseEscape(inputs, command)}`);
    }
    if (words.flags.has(key) && !lastFlagWins) throw new UsageError(`${name} is given twice`);
    const takesNext = joined === undefined && flag?.placeholder !== undefined && at + 1 < end && !FLAG.test(next);
    words.flags.set(key, takesNext ? inputs[++at] : joined);
  }
  return words;
}

function adviseEscape(inputs: readonly string[], { rest }: Command): string {
  return rest === undefined || inputs.includes("--") ? "" : `; put -- before ${rest.placeholder}`;
}

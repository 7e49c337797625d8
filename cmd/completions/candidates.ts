import { programName } from "../../host/called_as.ts";
import type { Command, Group } from "../command.ts";
import { findRoute } from "../dispatch.ts";
import { flagName, type Parameter } from "../flags.ts";

/** A word that may come next, and what it does. */
export type Candidate = [word: string, brief: string];

const HELP: Candidate = ["--help", "Print help"];

/** Returns the completions for the last word of a command line. If there are none, shells offer file names. */
export async function candidates([program = "", ...words]: readonly string[]): Promise<Candidate[]> {
  // Bash makes three words of `--flag=value`.
  const current = words.pop()?.replace(/^=$/, "") ?? "";
  const { target, inputs, path } = findRoute(programName(program), words.filter((word) => word !== "="));
  if (typeof target === "function") {
    return ofCommand((await target()).default, inputs, current).filter(([word]) => word.startsWith(current));
  }
  const own = target.own ? ofCommand((await target.own()).default, inputs, current) : [];
  const next: Candidate[] = inputs.length > 0 ? [] : await ofGroup(target, current);
  if (inputs.length === 0 && path.length === 1) next.push(["version", "Print the name and version"]);
  if (own.length === 0 && current.startsWith("-")) next.push(HELP);
  return [...next, ...own].filter(([word]) => word.startsWith(current));
}

/** Lists a group's matching commands. It loads only those, since each load takes time. */
function ofGroup({ commands }: Group, current: string): Promise<Candidate[]> {
  const matching = Object.entries(commands).filter(([word]) => word.startsWith(current));
  return Promise.all(matching.map(async ([word, target]): Promise<Candidate> => {
    return [word, typeof target === "function" ? (await target()).default.brief : target.brief];
  }));
}

function ofCommand(command: Command, inputs: readonly string[], current: string): Candidate[] {
  if (inputs.includes("--")) return [];
  const flags = new Map(Object.entries(command.flags ?? {}).map(([key, flag]) => [flagName(key), flag]));
  const takesValue = (word = ""): boolean => flags.get(word)?.placeholder !== undefined;
  if (takesValue(inputs.at(-1))) return choicesOf(flags.get(inputs.at(-1) ?? ""));
  const joined = /^(--[^=]+)=/.exec(current);
  if (joined !== null) return choicesOf(flags.get(joined[1] ?? ""), joined[0]);
  const given = inputs.filter((word, at) => !word.startsWith("-") && !takesValue(inputs[at - 1]));
  const argument = command.rest ?? Object.values(command.args ?? {})[given.length];
  if (argument !== undefined && !current.startsWith("-")) return choicesOf(argument);
  const unused = [...flags].filter(([name, { hidden }]) =>
    !hidden && !inputs.some((word) => word.split("=")[0] === name)
  );
  return [...unused.map(([name, { brief }]): Candidate => [name, brief]), HELP];
}

/** Lists a parameter's choices. The placeholder of a choice is its words, with bars between them. */
function choicesOf(parameter: Parameter<unknown> | undefined, prefix = ""): Candidate[] {
  const words = parameter?.placeholder?.split("|") ?? [];
  return words.length > 1 ? words.filter((word) => !/^[A-Z]+$/.test(word)).map((word) => [prefix + word, ""]) : [];
}

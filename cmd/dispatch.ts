import type { ProgramName } from "../host/called_as.ts";
import { print, printable, warn } from "../host/output.ts";
import { suggest } from "../host/suggest.ts";
import { VERSION } from "../version.ts";
import type { CommandLoader, Group } from "./command.ts";
import { PROGRAMS } from "./routes.ts";
import { runCommand, USAGE_EXIT } from "./run_command.ts";

/** The command or group that a command line names, and the words that remain. */
export interface CommandRoute {
  name: ProgramName;
  /** The words that led here, the program's name first. */
  path: string[];
  /** What to print before a command's name in advice, such as `heddle gate`. */
  prefix: string;
  half: "gate" | "shuttle";
  target: CommandLoader | Group;
  /** The words that are left. */
  inputs: string[];
}

/** Runs the command that a command line names, and returns the exit code. */
export async function dispatch(name: ProgramName, args: readonly string[]): Promise<number> {
  const route = findRoute(name, args);
  const { target, inputs: [word, ...more], path } = route;
  if (typeof target !== "function" && word === "help" && more.length > 0) {
    return await dispatch(name, [...path.slice(1), ...more, "--help"]);
  }
  if (typeof target === "function") return await runCommand(route, target);
  if (target.own !== undefined) return await runCommand(route, target.own);
  if (word === "--version" || word === "-V" || word === "version") {
    print(`${name} ${VERSION}`);
    return 0;
  }
  const { describeGroup } = await import("./describe_group.ts");
  if (word === "--help" || word === "-h" || word === "help") {
    print(await describeGroup(path, target));
    return 0;
  }
  const usage = `usage: ${path.join(" ")} COMMAND ... (--help lists the commands)`;
  warn(word === undefined ? await describeGroup(path, target) : usage);
  const mistake = word === undefined
    ? "a command is needed"
    : `unknown command '${printable(word)}'${suggestCommand(word, target, name)}`;
  warn(`${path.join(" ")}: error: ${mistake}`);
  return USAGE_EXIT;
}

/** Suggests the command that was meant. The same word in another group wins, so `heddle kill` leads to `gate kill`. */
function suggestCommand(word: string, { commands }: Group, name: ProgramName): string {
  if (Object.hasOwn(PROGRAMS[name].commands, word)) return `; did you mean '${name} ${word}'?`;
  const [holder] =
    Object.entries(commands).find(([, sub]) => typeof sub !== "function" && Object.hasOwn(sub.commands, word)) ?? [];
  return holder === undefined ? suggest(word, Object.keys(commands)) : `; did you mean '${holder} ${word}'?`;
}

/** Follows the leading words of a command line as far as they name groups and commands. */
export function findRoute(name: ProgramName, args: readonly string[]): CommandRoute {
  const route: CommandRoute = {
    name,
    path: [name],
    prefix: name,
    half: "shuttle",
    target: PROGRAMS[name],
    inputs: [...args],
  };
  const leading: string[] = [];
  while (typeof route.target !== "function") {
    const { half, leadingFlags = {}, commands } = route.target;
    if (half !== undefined) Object.assign(route, { half, prefix: route.path.join(" ") });
    const [word = ""] = route.inputs;
    const [flag = "", value] = word.split("=");
    if (Object.hasOwn(leadingFlags, flag)) {
      leading.push(...route.inputs.splice(0, leadingFlags[flag] === "value" && value === undefined ? 2 : 1));
      continue;
    }
    const next = Object.hasOwn(commands, word) ? commands[word] : undefined;
    if (next === undefined) return route;
    route.target = next;
    route.path.push(word);
    route.inputs.shift();
  }
  route.inputs.unshift(...leading);
  return route;
}

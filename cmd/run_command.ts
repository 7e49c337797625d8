import { Failure, isBug, messageOf } from "../host/failure.ts";
import { logBug } from "../host/failure_log.ts";
import { hint, print, printable, warn } from "../host/output.ts";
import { type Command, type CommandLoader, UsageError } from "./command.ts";
import type { CommandRoute } from "./dispatch.ts";
import { asksForHelp, parseInputs } from "./parse_inputs.ts";

/** The exit code of a mistake on the command line. */
export const USAGE_EXIT = 2;

const FAILURE_EXITS = { gate: 1, shuttle: 2 };

/** Parses a command's flags, runs it, and turns whatever it throws into one line and an exit code. */
export async function runCommand(route: CommandRoute, load: CommandLoader): Promise<number> {
  const command = (await load()).default;
  const fail = (error: unknown): number => {
    report(route, error);
    return command.failureExit ?? FAILURE_EXITS[route.half];
  };
  const crash = (event: Event, error: unknown): void => {
    event.preventDefault();
    Deno.exit(fail(error));
  };
  addEventListener("error", (event) => crash(event, event.error));
  addEventListener("unhandledrejection", (event) => crash(event, event.reason));

  try {
    if (asksForHelp(route.inputs)) {
      print((await import("./describe_command.ts")).describeCommand(route, command));
      return 0;
    }
    const { values, rest } = parseInputs(route.inputs, command, { lastFlagWins: route.half === "shuttle" });
    return await command.run(values, { name: route.name, prefix: route.prefix, rest }) ?? 0;
  } catch (error) {
    return error instanceof UsageError ? reportUsage(route, command, error.message) : fail(error);
  }
}

function report({ name, half }: CommandRoute, error: unknown): void {
  if (isBug(error)) logBug(error);
  const message = messageOf(error).split("\n").map(printable).join("\n");
  if (half === "shuttle") return warn(`${name}: ${message}`);
  const code = error instanceof Failure ? error.code : "store_unavailable";
  if (name !== "deadbolt") return warn(`${name}:${code}: ${message}`);
  // DeadBolt's callers compare the whole of stderr.
  warn(`deadbolt:${code}`);
  hint(message);
}

function reportUsage({ prefix, path }: CommandRoute, command: Command, mistakes: string): number {
  warn(`usage: ${prefix} ${command.examples[0]} (--help lists the flags)`);
  for (const mistake of mistakes.split("\n")) warn(`${path.join(" ")}: error: ${printable(mistake)}`);
  return USAGE_EXIT;
}

import { Failure, isBug, messageOf } from "../host/failure.ts";
import { logBug } from "../host/failure_log.ts";
import { hint, print, printable, warn } from "../host/output.ts";
import type { CommandRoute } from "./dispatch.ts";
import { asksForHelp, parseInputs } from "./parse_inputs.ts";
import { UsageError, type Verb, type VerbLoader } from "./verb.ts";

/** The exit code of a mistake on the command line. */
export const USAGE_EXIT = 2;

const FAILURE_EXITS = { gate: 1, shuttle: 2 };

/** Parses a verb's flags, runs it, and turns whatever it throws into one line and an exit code. */
export async function runVerb(route: CommandRoute, load: VerbLoader): Promise<number> {
  const verb = (await load()).default;
  const fail = (error: unknown): number => {
    report(route, error);
    return verb.failureExit ?? FAILURE_EXITS[route.half];
  };
  const crash = (event: Event, error: unknown): void => {
    event.preventDefault();
    Deno.exit(fail(error));
  };
  addEventListener("error", (event) => crash(event, event.error));
  addEventListener("unhandledrejection", (event) => crash(event, event.reason));

  try {
    if (asksForHelp(route.inputs)) {
      print((await import("./describe_verb.ts")).describeVerb(route, verb));
      return 0;
    }
    const { values, rest } = parseInputs(route.inputs, verb, { lastFlagWins: route.half === "shuttle" });
    return await verb.run(values, { name: route.name, prefix: route.prefix, rest }) ?? 0;
  } catch (error) {
    return error instanceof UsageError ? reportUsage(route, verb, error.message) : fail(error);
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

function reportUsage({ prefix, path }: CommandRoute, verb: Verb, mistakes: string): number {
  warn(`usage: ${prefix} ${verb.examples[0]} (--help lists the flags)`);
  for (const mistake of mistakes.split("\n")) warn(`${path.join(" ")}: error: ${printable(mistake)}`);
  return USAGE_EXIT;
}

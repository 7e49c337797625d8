import { buildApplication, buildCommand, run } from "@stricli/core";
import { Failure, messageOf } from "../host/failure.ts";
import { hint, printable, warn, write } from "../host/output.ts";
import { type CommandRoute, USAGE_EXIT } from "./dispatch.ts";
import type { Parameter } from "./flags.ts";
import { UsageError, type Verb, type VerbLoader } from "./verb.ts";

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

  const parsed = await parse(route, verb);
  if (typeof parsed === "number") return parsed;
  try {
    return await verb.run(parsed.values, { name: route.name, prefix: route.prefix, rest: parsed.rest }) ?? 0;
  } catch (error) {
    return error instanceof UsageError ? reportUsage(route, verb, error.message) : fail(error);
  }
}

function report({ name, half }: CommandRoute, error: unknown): void {
  const message = messageOf(error).split("\n").map(printable).join("\n");
  if (half === "shuttle") return warn(`${name}: ${message}`);
  const code = error instanceof Failure ? error.code : "store_unavailable";
  if (name !== "deadbolt") return warn(`${name}:${code}: ${message}`);
  // DeadBolt's callers compare the whole of stderr.
  warn(`deadbolt:${code}`);
  hint(message);
}

interface Parsed {
  values: Record<string, unknown>;
  rest: string[];
}

/** Gives an exit code in place of values when it has printed help or a usage error. */
async function parse(route: CommandRoute, verb: Verb): Promise<Parsed | number> {
  const command = route.path.join(" ");
  const argNames = Object.keys(verb.args ?? {});
  const inputs = normalise(route, verb);
  const escaped = verb.args && verb.rest && inputs.includes("--") ? inputs.splice(inputs.indexOf("--")).slice(1) : [];
  let parsed: Parsed | undefined;
  let mistakes = "";
  const examples = verb.examples.map((example) => `  ${route.prefix} ${example}`).join("\n");
  const fullDescription = [`${verb.brief}.`, verb.details, `EXAMPLES\n${examples}`].filter(Boolean).join("\n\n");
  const application = buildApplication(
    buildCommand({
      docs: { brief: verb.brief, fullDescription },
      // Stricli types parameters from a function's signature; ours are typed the other way round, in verb.ts.
      parameters: toStricli(verb) as never,
      func(flags: Record<string, unknown>, ...words: unknown[]): void {
        const args = Object.fromEntries(argNames.map((name, index) => [name, words[index]]));
        for (const [name, flag] of Object.entries(verb.flags ?? {})) {
          if (flag.placeholder === undefined) flags[name] ??= false;
        }
        parsed = { values: { ...flags, ...args }, rest: verb.rest && !verb.args ? words.map(String) : escaped };
      },
    }),
    { name: command, scanner: { caseStyle: "allow-kebab-for-camel", allowArgumentEscapeSequence: true } },
  );
  const stderr = { write: (text: string): void => void (mistakes += text) };
  await run(application, inputs, { process: { stdout: { write }, stderr } });
  return mistakes === "" ? parsed ?? 0 : reportUsage(route, verb, reword(mistakes.trim(), inputs, verb));
}

/** Stricli has one message for a flag that is left out and one that has no value, and does not know what `--` is for. */
function reword(mistakes: string, inputs: readonly string[], { rest }: Verb): string {
  const advice = rest === undefined || inputs.includes("--") ? "" : `; put -- before ${rest.placeholder}`;
  return mistakes.replace(/^(Too many arguments,|No flag registered).*/m, `$&${advice}`).replace(
    /^Expected input for flag (\S+)$/gm,
    (_, flag: string) => inputs.includes(flag) ? `${flag} needs a value` : `${flag} is required`,
  );
}

function reportUsage({ prefix, path }: CommandRoute, verb: Verb, mistakes: string): number {
  warn(`usage: ${prefix} ${verb.examples[0]} (--help lists the flags)`);
  for (const mistake of mistakes.split("\n")) warn(`${path.join(" ")}: error: ${printable(mistake)}`);
  return USAGE_EXIT;
}

function toStricli({ flags = {}, args, rest }: Verb): object {
  const toFlag = (flag: Parameter<unknown>): object =>
    flag.placeholder === undefined
      ? { kind: "boolean", brief: flag.brief, hidden: flag.hidden, optional: true, withNegated: false }
      : { kind: "parsed", ...flag };
  return {
    flags: Object.fromEntries(Object.entries(flags).map(([name, flag]) => [name, toFlag(flag)])),
    positional: rest && !args
      ? { kind: "array", parameter: rest, minimum: rest.optional ? 0 : 1 }
      : { kind: "tuple", parameters: Object.values(args ?? {}) },
  };
}

/** The name of a flag as it is typed. */
export function flagName(key: string): string {
  return `--${key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

/** Covers what Stricli reads differently from both upstreams: `--flag=` and, for shuttle, a flag's last value winning. */
function normalise({ inputs, half }: CommandRoute, { flags = {} }: Verb): string[] {
  const known = new Map(Object.entries(flags).map(([key, flag]) => [flagName(key), flag]));
  const end = inputs.includes("--") ? inputs.indexOf("--") : inputs.length;
  const groups: string[][] = [];
  const latest = new Map<string, string[]>();
  for (let at = 0; at < end; at++) {
    const word = inputs[at] ?? "";
    const [, name = "", value] = /^(--[^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    const flag = known.get(name);
    const group = flag !== undefined && value !== undefined && !/^.+$/.test(value) ? [name, value] : [word];
    if (flag !== undefined && half === "shuttle") {
      if (flag.placeholder !== undefined && value === undefined && at + 1 < end) group.push(inputs[++at] ?? "");
      latest.get(name)?.splice(0);
      latest.set(name, group);
    }
    groups.push(group);
  }
  return [...groups.flat(), ...inputs.slice(end)];
}

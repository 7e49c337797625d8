import type { Command } from "./command.ts";
import type { CommandRoute } from "./dispatch.ts";
import { flagName, type Parameter } from "./flags.ts";

type Row = [name: string, parameter: Parameter<unknown>];

/** Returns the help text of one command. */
export function describeCommand({ path, prefix }: Pick<CommandRoute, "path" | "prefix">, command: Command): string {
  const flags = Object.entries(command.flags ?? {}).filter(([, { hidden }]) => !hidden)
    .map(([key, flag]): Row => [[flagName(key), flag.placeholder].filter(Boolean).join(" "), flag]);
  const args = Object.values(command.args ?? {}).map((arg): Row => [arg.placeholder ?? "", arg]);
  if (command.rest !== undefined) {
    args.push([`${command.args ? "-- " : ""}${command.rest.placeholder}...`, command.rest]);
  }
  const usage = [...flags, ...args].map(([name, parameter]) => isRequired(parameter) ? name : `[${name}]`);
  return [
    `USAGE\n  ${[...path, ...usage].join(" ")}`,
    `${command.brief}.`,
    command.details,
    `EXAMPLES\n${command.examples.map((example) => `  ${prefix} ${example}`).join("\n")}`,
    table("ARGUMENTS", args),
    table("FLAGS", flags),
  ].filter(Boolean).join("\n\n");
}

function isRequired(parameter: Parameter<unknown>): boolean {
  return parameter.placeholder !== undefined && !parameter.optional && parameter.default === undefined;
}

function table(title: string, rows: readonly Row[]): string | undefined {
  const width = Math.max(...rows.map(([name]) => name.length));
  const lines = rows.map(([name, { brief, default: usual }]) =>
    `  ${name.padEnd(width)}  ${brief}${usual === undefined ? "" : ` (default: ${usual})`}`
  );
  return rows.length === 0 ? undefined : [title, ...lines].join("\n");
}

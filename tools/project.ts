import { Failure, messageOf } from "../host/failure.ts";
import { warn } from "../host/output.ts";

/** The root of the checkout. */
export const ROOT: string = Deno.realPathSync(`${import.meta.dirname}/..`);

/** Where `task build` leaves the program. */
export const DIST = `${ROOT}/dist`;

/** Where `task compile` and `task package` leave their files. */
export const RELEASE = `${ROOT}/release`;

/** Runs a script's work, and turns what it throws into one line and exit code 1. */
export async function runTool(name: string, work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    warn(`${name}: ${messageOf(error)}`);
    Deno.exit(1);
  }
}

/**
 * Runs a program to completion, and returns its stdout and stderr.
 * @throws {Failure} `failed`, with that output, when it does not exit 0.
 */
export async function capture(
  [program, ...args]: readonly [string, ...string[]],
  options: Deno.CommandOptions = {},
): Promise<{ stdout: string; stderr: string }> {
  const result = await new Deno.Command(program, { ...options, args, env: { NO_COLOR: "1", ...options.env } }).output();
  const stdout = new TextDecoder().decode(result.stdout);
  const stderr = new TextDecoder().decode(result.stderr);
  if (result.success) return { stdout, stderr };
  throw new Failure(
    "failed",
    `'${[program, ...args.slice(0, 1)].join(" ")}' exited ${result.code}\n${stdout}${stderr}`,
  );
}

/** Creates a temporary directory, which is removed with its contents when disposed of. */
export function temporaryDir(options: Deno.MakeTempOptions = {}): { path: string } & Disposable {
  const path = Deno.makeTempDirSync({ prefix: "heddle-", ...options });
  return { path, [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }) };
}

/** The names in a directory, in the same order on every machine. */
export function namesIn(dir: string): string[] {
  return [...Deno.readDirSync(dir)].map(({ name }) => name).sort();
}

/**
 * Fills each `{{name}}` of a template.
 * @throws {Failure} when one has no value.
 */
export function render(template: string, values: Record<string, string>): string {
  return template.replace(/\{\{(.+?)\}\}/g, (_, name: string) => {
    const value = values[name];
    if (value === undefined) throw new Failure("bad_request", `a template needs {{${name}}}, which has no value`);
    return value;
  });
}

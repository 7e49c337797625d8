// These few helpers stand in for node:path, which would add a quarter to the start-up of every command.
import { Failure } from "./failure.ts";

/** Reads environment variables. Libraries and tests pass their own. */
export type Env = (name: string) => string | undefined;

/** Whether the program runs on Windows, which has no modes, owners or process groups. */
export const IS_WINDOWS: boolean = Deno.build.os === "windows";

/** The process's environment, in which an empty variable counts as unset. */
export const processEnv: Env = (name) => Deno.env.get(name) || undefined;

/**
 * Replaces a leading `~/` with the user's home directory.
 * @throws {Failure} when that is needed and unknown.
 */
export function expandHome(path: string, env: Env = processEnv): string {
  if (!path.startsWith("~/")) return path;
  const home = env("HOME") ?? env("USERPROFILE");
  if (home === undefined) throw new Failure("bad_request", `cannot find '${path}': set HOME or HEDDLE_HOME`);
  return home + path.slice(1);
}

const STATE_DIRS = { gate: "~/.deadbolt", shuttle: "~/.local/state/shuttle", keys: "~/.config/shuttle/keys" };

/** Returns the directory for one part of the state, which a more specific variable can override. */
export function defaultDir(part: keyof typeof STATE_DIRS, env: Env = processEnv): string {
  const home = env("HEDDLE_HOME");
  return expandHome(home === undefined ? STATE_DIRS[part] : `${home}/${part}`, env);
}

/** Returns the path of the policy file that `setup` writes. */
export function userPolicyPath(env: Env = processEnv): string {
  const dir = env("HEDDLE_HOME") ?? `${env("XDG_CONFIG_HOME") ?? "~/.config"}/heddle`;
  return absolute(expandHome(`${dir}/policy.jsonc`, env));
}

/** Returns the directory that contains `path`. */
export function parentOf(path: string): string {
  const match = (IS_WINDOWS ? /^(.*)[/\\][^/\\]+[/\\]*$/s : /^(.*)\/[^/]+\/*$/s).exec(path);
  if (match === null) return /^[/\\]/.test(path) ? path : ".";
  return match[1] || "/";
}

/** Resolves a relative path against the current directory. */
export function absolute(path: string): string {
  return (IS_WINDOWS ? /^([a-z]:)?[/\\]/i : /^\//).test(path) ? path : `${Deno.cwd()}/${path}`;
}

/** Returns an environment in which a user with no home has an empty one, so that nothing is found there. */
export function withSomeHome(env: Env): Env {
  return (name) => env(name) ?? (name === "HOME" ? env("USERPROFILE") ?? "/nonexistent" : undefined);
}

/** Returns whether `path` is `dir` or is under it. It compares only the text, and follows no symlinks. */
export function isUnder(path: string, dir: string): boolean {
  return path === dir || dir === "/" || path.startsWith(`${dir}/`);
}

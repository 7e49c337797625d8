import { absolute, expandHome, processEnv, userPolicyPath } from "../../host/paths.ts";
import { optional, type Parameter, text } from "../flags.ts";

/** The `--policy` flag of a command that adds agents to a file and applies it. */
export const policyFlag: Parameter<string | undefined> = optional(
  text("FILE", "The policy file to add to; ~/.config/heddle/policy.jsonc by default"),
);

/** Returns the file that the flag names, or else the user's policy file. */
export function policyPath(named: string | undefined): string {
  return named === undefined ? userPolicyPath() : absolute(expandHome(named));
}

/** Shortens a path for display, with `~` for the home directory. */
export function shortPath(path: string): string {
  const home = processEnv("HOME");
  return home !== undefined && path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

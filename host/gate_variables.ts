// The variables that DeadBolt also has. Each is read as `HEDDLE_NAME` first, then as `DEADBOLT_NAME`.
import { type Env, processEnv } from "./paths.ts";

/** The part of such a variable's name after its prefix. */
export type GateVariable = "SOCK" | "TOKEN" | "ADMISSION_TOKEN" | "DB" | "EVENTS" | "ACTION_GRANTS";

/** Returns both names of a variable, in the order that they are read. */
export function namesOf(variable: GateVariable): [string, string] {
  return [`HEDDLE_${variable}`, `DEADBOLT_${variable}`];
}

/** Returns the value of a variable under either name. */
export function gateVariable(variable: GateVariable, env: Env = processEnv): string | undefined {
  const [ours, deadbolts] = namesOf(variable);
  return env(ours) ?? env(deadbolts);
}

/**
 * Returns the agent's credential. An empty value counts as set, so that a failed `$(cat ...)` never falls back to an
 * operator's rights.
 */
export function credentialFromEnv(): string | undefined {
  return gateVariable("ADMISSION_TOKEN", (name) => Deno.env.get(name));
}

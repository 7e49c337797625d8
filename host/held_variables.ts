/** Variables through which the runtime would load code or take orders. A launcher holds them back from it. */
export const HELD_VARIABLES = [
  "NODE_OPTIONS",
  "DENO_V8_FLAGS",
  "DENO_COMPAT",
  "DENO_UNSTABLE_CONTROL_SOCK",
  "DENO_PERMISSION_BROKER_PATH",
];

/** What a launcher puts before the name of a variable that it holds back. */
export const HELD_PREFIX = "HEDDLE_HELD_";

/** Puts back what the launcher held, now that the runtime has started, for the programs that this one starts. */
export function restoreHeldVariables(): void {
  for (const name of HELD_VARIABLES) {
    const value = Deno.env.get(HELD_PREFIX + name);
    if (value === undefined) continue;
    Deno.env.set(name, value);
    Deno.env.delete(HELD_PREFIX + name);
  }
}

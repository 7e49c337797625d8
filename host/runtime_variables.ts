/** Variables through which the runtime would load code or take orders. A launcher hides them from it. */
export const RUNTIME_VARIABLES = [
  "NODE_OPTIONS",
  "DENO_V8_FLAGS",
  "DENO_COMPAT",
  "DENO_UNSTABLE_CONTROL_SOCK",
  "DENO_PERMISSION_BROKER_PATH",
];

/** What a launcher puts before the name of a variable that it hides. */
export const SAVED_PREFIX = "HEDDLE_SAVED_";

/** Puts back what the launcher hid, now that the runtime has started, for the programs that this one starts. */
export function restoreRuntimeVariables(): void {
  for (const name of RUNTIME_VARIABLES) {
    const value = Deno.env.get(SAVED_PREFIX + name);
    if (value === undefined) continue;
    Deno.env.set(name, value);
    Deno.env.delete(SAVED_PREFIX + name);
  }
}

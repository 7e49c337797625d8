import { namesOf } from "../../host/gate_variables.ts";
import { absolute, expandHome, processEnv } from "../../host/paths.ts";

const GATE_VARIABLES = ["HEDDLE_HOME", ...namesOf("DB"), ...namesOf("EVENTS"), "HEDDLE_WITNESS"];

/**
 * The variables that say where the gate's state is, and any `more`, as far as they are set and with absolute paths.
 * A host starts a hook or a proxy without the shell's variables, so they go into its settings.
 */
export function stateVariables(...more: string[]): [name: string, value: string][] {
  return [...GATE_VARIABLES, ...more].flatMap((name): [string, string][] => {
    const value = processEnv(name);
    // A witness of `1` is no path: it asks for the usual one.
    return value === undefined ? [] : [[name, value === "1" ? value : absolute(expandHome(value))]];
  });
}

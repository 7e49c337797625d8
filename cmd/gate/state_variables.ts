import { namesOf } from "../../host/gate_variables.ts";
import { absolute, expandHome, processEnv } from "../../host/paths.ts";

const GATE_VARIABLES = ["HEDDLE_HOME", ...namesOf("DB"), ...namesOf("EVENTS"), "HEDDLE_WITNESS"];

/**
 * Returns the variables that locate the gate's state, and any in `more`, if they are set, with their paths made
 * absolute. A host starts a hook or a proxy without the shell's variables, so they are written into its settings.
 */
export function stateVariables(...more: string[]): [name: string, value: string][] {
  return [...GATE_VARIABLES, ...more].flatMap((name): [string, string][] => {
    const value = processEnv(name);
    // `HEDDLE_WITNESS=1` is not a path: it selects the default one.
    return value === undefined ? [] : [[name, value === "1" ? value : absolute(expandHome(value))]];
  });
}

import { givenEnv } from "../../host/runtime_variables.ts";

/** Variables that would give a gated process the gate's secrets, or lead it to the gate's state. */
const WITHHELD =
  /^((HEDDLE|DEADBOLT)_(TOKEN|ADMISSION_TOKEN|ACTION_GRANTS|DB|EVENTS|SOCK)|HEDDLE_(HOME|MCP_TOKEN|STORE|WITNESS)|QUIPU_AUTH_TOKEN(_FILE)?)$/i;

/** Returns this process's environment, without the variables that a gated process must not have. */
export function agentEnv(): Record<string, string> {
  return Object.fromEntries(Object.entries(givenEnv()).filter(([name]) => !WITHHELD.test(name)));
}

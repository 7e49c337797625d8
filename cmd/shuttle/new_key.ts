import { print } from "../../host/output.ts";
import { type NewKey, registrationTurtle } from "../../shuttle/keys/registration.ts";
import { checkName } from "../../shuttle/model/names.ts";
import { optional, text } from "../flags.ts";
import { signingFlags } from "./common.ts";

const workflow = optional({
  ...text("NAME", "The one workflow that the key attests; all of them by default"),
  parse: (name: string): string => (checkName("workflow", name), name),
});

/** What `keys init` and `keys rotate` take. */
export const newKeyParameters = {
  args: { agent: text("AGENT", "The agent's name") },
  flags: { ...signingFlags, workflow },
};

/** Prints a key as shuttle does. Scripts cut from the `@prefix` line to the end. */
export function printNewKey(newKey: NewKey, scope: { namespace: string; workflow?: string }): void {
  print(`agent:      ${newKey.agent}
public key: ${newKey.key}

# Registration Turtle — review and load into the IDENTITY graph
# (dataKind=identity, never frozen) YOURSELF; shuttle never
# registers its own keys. The trust root stays human-owned.
${registrationTurtle(newKey, scope)}
`);
}

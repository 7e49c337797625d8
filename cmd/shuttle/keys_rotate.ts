import { rotateKey } from "../../shuttle/keys/manage_keys.ts";
import { defineCommand } from "../command.ts";
import { toggle } from "../flags.ts";
import { openShuttleFor } from "./common.ts";
import { newKeyParameters, printNewKey } from "./new_key.ts";

export default defineCommand({
  brief: "Replace an agent's key, even a lost one, and print the new registration",
  details: "The old key still counts for the records that are in the log now, and for no later one.\n" +
    "The operator's key signs the rotation. To replace that key itself, name heddle/operator.",
  examples: ["keys rotate alice >> keys.ttl", "keys rotate heddle/operator >> keys.ttl"],
  args: newKeyParameters.args,
  flags: { ...newKeyParameters.flags, lost: toggle("Replace the operator's key without the old one") },
  async run(values) {
    using shuttle = openShuttleFor(values);
    printNewKey(await rotateKey(shuttle, values.agent, values), { ...shuttle.settings, workflow: values.workflow });
  },
});

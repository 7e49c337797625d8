import { initKey } from "../../shuttle/keys/manage_keys.ts";
import { defineCommand } from "../command.ts";
import { openShuttleFor } from "./common.ts";
import { newKeyParameters, printNewKey } from "./new_key.ts";

export default defineCommand({
  brief: "Make an agent's key if it has none, and print its registration",
  examples: ["keys init alice --workflow triage"],
  ...newKeyParameters,
  async run(values) {
    using shuttle = openShuttleFor(values);
    printNewKey(await initKey(shuttle, values.agent), { ...shuttle.settings, workflow: values.workflow });
  },
});

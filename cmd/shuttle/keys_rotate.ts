import { rotateKey } from "../../shuttle/keys/manage_keys.ts";
import { verb } from "../verb.ts";
import { openShuttleFor } from "./common.ts";
import { newKeyParameters, printNewKey } from "./new_key.ts";

export default verb({
  brief: "Replace an agent's key, a lost one too, and print the new registration",
  details: "The old key still counts for the records that are in the log now, and for no later one.",
  examples: ["keys rotate alice >> keys.ttl"],
  ...newKeyParameters,
  async run(values) {
    using shuttle = openShuttleFor(values);
    printNewKey(await rotateKey(shuttle, values.agent), { ...shuttle.settings, workflow: values.workflow });
  },
});

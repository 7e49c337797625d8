import { pause } from "../../gate/controls/stop.ts";
import { print } from "../../host/output.ts";
import { verb } from "../verb.ts";
import { agentFlags, control } from "./common.ts";

export default verb({
  brief: "Deny every call of an agent and its descendants until it is resumed",
  examples: ["pause --agent worker"],
  flags: agentFlags,
  async run(values, { name }) {
    await control(values, (ledger) => pause(ledger, values.agent));
    print(`${name} paused ${values.agent}`);
  },
});

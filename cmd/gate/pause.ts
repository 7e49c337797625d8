import { print } from "../../host/output.ts";
import { verb } from "../verb.ts";
import { deskFlags, openDesk } from "./approver.ts";
import { agentFlags } from "./common.ts";

export default verb({
  brief: "Deny every call of an agent and its descendants until it is resumed",
  examples: ["pause --agent worker"],
  flags: { ...agentFlags, ...deskFlags },
  async run(values, { name }) {
    await using opened = await openDesk(values);
    await opened.desk.pause(values.agent);
    print(`${name} paused ${values.agent}`);
  },
});

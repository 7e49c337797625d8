import { pause } from "../../gate/controls/stop.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { deskFlags } from "./approver_flags.ts";
import { agentFlags, control } from "./common.ts";

export default defineCommand({
  brief: "Deny every call of an agent and its descendants until it is resumed",
  examples: ["pause --agent worker", "pause --agent worker --as ann --serve-sock /run/heddle/gate.sock"],
  flags: { ...agentFlags, ...deskFlags },
  async run(values, { name }) {
    if ((values.as ?? values.serveSock) === undefined) await control(values, (ledger) => pause(ledger, values.agent));
    else {
      // An operator's stop should not wait for the code that signs.
      await using opened = await (await import("./approver.ts")).openDesk(values);
      await opened.desk.pause(values.agent);
    }
    print(`${name} paused ${values.agent}`);
  },
});

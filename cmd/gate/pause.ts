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
      // Load the signing code only when needed, so that an operator's pause is not delayed by it.
      await using opened = await (await import("./approver.ts")).openDesk(values);
      await opened.desk.pause(values.agent);
    }
    print(`${name} paused ${values.agent}`);
  },
});

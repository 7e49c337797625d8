import { requireSameCase } from "../../gate/controls/require_same_case.ts";
import { clip } from "../../gate/controls/stop.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { text } from "../flags.ts";
import { agentFlags, control } from "./common.ts";

export default defineCommand({
  brief: "Take one tool from an agent and its descendants until it is resumed",
  examples: ["clip send_mail --agent worker"],
  flags: agentFlags,
  args: { tool: text("TOOL", "The tool") },
  async run(values, { name }) {
    await control(values, (ledger) => {
      requireSameCase(ledger, values.agent, ["the clip", [values.tool]]);
      clip(ledger, values.agent, values.tool);
    });
    print(`${name} clipped ${values.agent} ${values.tool}`);
  },
});

import { requireExact } from "../../gate/controls/grants.ts";
import { requireSameCase } from "../../gate/controls/require_same_case.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { text, toggle } from "../flags.ts";
import { agentFlags, control } from "./common.ts";

export default defineCommand({
  brief: "Allow a tool only for approved exact actions",
  examples: ["action require --agent worker --tool refund"],
  flags: { ...agentFlags, tool: text("TOOL", "The tool"), allowLegacy: toggle("Lift the requirement") },
  async run(values, { name }) {
    const { agent, tool } = values;
    const required = !values.allowLegacy;
    await control(values, (ledger) => {
      if (required) requireSameCase(ledger, agent, ["the requirement", [tool]]);
      requireExact(ledger, agent, { tool, required });
    });
    print(`${name} exact requirement agent=${agent} tool=${tool} required=${required}`);
  },
});

import { approveTool, toolSubject } from "../../gate/controls/grants.ts";
import { resume } from "../../gate/controls/stop.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { optional, text } from "../flags.ts";
import { signAs } from "./approver.ts";
import { signerFlags } from "./approver_flags.ts";
import { agentFlags, openGateFor } from "./common.ts";

export default defineCommand({
  brief: "Lift an agent's pause and clips, or revive a lease that expired while idle",
  examples: ["resume --agent worker"],
  flags: { ...agentFlags, approve: optional(text("TOOL", "Then approve one use of this tool")), ...signerFlags },
  async run(values, { name }) {
    const { agent, approve } = values;
    await using gate = await openGateFor(values);
    const [verified] = approve === undefined ? [] : await signAs(gate, values.as, [toolSubject(agent, approve)]);
    await gate.control((ledger) => {
      resume(ledger, agent);
      if (approve !== undefined) approveTool(ledger, agent, approve, verified);
    });
    print(`${name} resumed ${agent}${approve === undefined ? "" : ` approve ${approve}`}`);
  },
});

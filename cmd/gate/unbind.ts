import { unbind } from "../../gate/controls/bindings.ts";
import { print, printable } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { agentFlags, control } from "./common.ts";

export default defineCommand({
  brief: "Remove an agent's binding to a run, so that only its policy limits it",
  examples: ["unbind --agent coder"],
  flags: agentFlags,
  async run(values, { name }) {
    const run = await control(values, (ledger) => unbind(ledger, values.agent));
    print(printable(`${name} unbound ${values.agent} run=${run}`));
  },
});

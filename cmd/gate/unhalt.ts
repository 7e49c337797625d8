import { setHalted } from "../../gate/controls/stop.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { control, gateFlags } from "./common.ts";

export default defineCommand({
  brief: "Lift a halt; agents that were paused or killed stay stopped",
  examples: ["unhalt"],
  flags: gateFlags,
  async run(values, { name }) {
    await control(values, (ledger) => setHalted(ledger, false));
    print(`${name} unhalted`);
  },
});

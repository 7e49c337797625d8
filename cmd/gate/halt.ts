import { setHalted } from "../../gate/controls/stop.ts";
import { hint, print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { control, gateFlags } from "./common.ts";

export default defineCommand({
  brief: "Pause every agent at once, new ones included",
  examples: ["halt"],
  flags: gateFlags,
  async run(values, { name, prefix }) {
    await control(values, (ledger) => setHalted(ledger, true));
    print(`${name} halted`);
    hint(`Every call is denied until \`${prefix} unhalt\`.`);
  },
});

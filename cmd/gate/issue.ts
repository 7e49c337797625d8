import { issue } from "../../gate/controls/leases.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { integer, toggle } from "../flags.ts";
import { agentFlags, idleFlag, leaseFlags, openGateFor } from "./common.ts";

export default defineCommand({
  brief: "Create a lease with a deadline that nothing extends",
  examples: ["issue --agent nightly-42 --hard-deadline-at $(($(date +%s) + 3600))"],
  flags: {
    ...agentFlags,
    ...leaseFlags,
    hardDeadlineAt: integer("When the lease ends, in Unix seconds", -Infinity, Infinity),
    idle: idleFlag,
    activityRenewal: toggle("Let activity renew the lease, which is the default"),
  },
  async run(values) {
    const { agent, hardDeadlineAt: deadlineAt, idle: idleSecs } = values;
    await using gate = await openGateFor(values);
    const { defaultTools } = gate.settings;
    await gate.control((ledger) => issue(ledger, agent, { deadlineAt, idleSecs, defaultTools }));
    print(`agent=${agent} hard_deadline_at=${deadlineAt}`);
  },
});

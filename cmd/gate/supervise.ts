import { issue } from "../../gate/controls/leases.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { integer, optional } from "../flags.ts";
import { agentFlags, leaseFlags, openGateFor } from "./common.ts";

export default defineCommand({
  brief: "Create a lease that only its supervisor can renew",
  details:
    "The agent stops when its supervisor's heartbeat does. Give the supervisor a secret with `supervisor issue`.",
  examples: ["supervise --agent worker"],
  flags: {
    ...agentFlags,
    ...leaseFlags,
    hardDeadlineAt: optional(integer("When the lease ends, in Unix seconds", -Infinity, Infinity)),
  },
  async run(values) {
    const { agent, hardDeadlineAt: deadlineAt } = values;
    await using gate = await openGateFor(values);
    const { defaultTools } = gate.settings;
    await gate.control((ledger) => issue(ledger, agent, { supervised: true, deadlineAt, defaultTools }));
    print(`agent=${agent} supervision_root=${agent} hard_deadline_at=${deadlineAt ?? "-"}`);
  },
});

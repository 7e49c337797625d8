import { ensure } from "../../gate/controls/leases.ts";
import { statusOf } from "../../gate/evidence/status.ts";
import { print, warn } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { toggle } from "../flags.ts";
import { agentFlags, idleFlag, leaseFlags, openGateFor } from "./common.ts";
import { formatExpiry } from "./format_expiry.ts";

export default defineCommand({
  brief: "Create an agent's lease, unless the id exists",
  details: "A new lease has no tools until `policy` grants some, and expires when the agent has been idle.",
  examples: ["ensure --agent worker", "ensure --agent coder --idle none"],
  flags: {
    ...agentFlags,
    ...leaseFlags,
    idle: idleFlag,
    activityRenewal: toggle("Let activity renew the lease, which is the default"),
  },
  async run(values, { name, prefix }) {
    await using gate = await openGateFor(values);
    const options = { idleSecs: values.idle, defaultTools: gate.settings.defaultTools };
    const { state, expires_at, idleSecs } = await gate.control((ledger) => {
      const lease = ensure(ledger, values.agent, options);
      return { ...statusOf(lease, { now: ledger.now, halted: ledger.gate.halted }), idleSecs: lease.idleSecs };
    });
    if (values.idle !== undefined && values.idle !== idleSecs) {
      const fix = `${prefix} policy --agent ${values.agent} --idle ${values.idle}${values.idle === "none" ? "" : "s"}`;
      warn(`warning: '${values.agent}' exists already and keeps its idle time; to change that, run: ${fix}`);
    }
    const lease = `${values.agent} state=${state} expires_at=${formatExpiry(expires_at)}`;
    print(`${name} ensured ${lease} (record present; not a readiness check)`);
  },
});

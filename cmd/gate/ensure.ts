import { ensure } from "../../gate/controls/leases.ts";
import { statusOf } from "../../gate/status.ts";
import { print } from "../../host/output.ts";
import { toggle } from "../flags.ts";
import { verb } from "../verb.ts";
import { agentFlags, idleFlag, openFor } from "./common.ts";
import { formatExpiry } from "./format_expiry.ts";

export default verb({
  brief: "Create an agent's lease, unless the id exists",
  details: "A new lease holds no tools until `policy` gives it some, and expires when the agent has been idle.",
  examples: ["ensure --agent worker", "ensure --agent coder --idle none"],
  flags: { ...agentFlags, idle: idleFlag, activityRenewal: toggle("Let activity renew the lease, as it does anyway") },
  async run(values, { name }) {
    await using gate = await openFor(values);
    const options = { idleSecs: values.idle, defaultTools: gate.parts.settings.defaultTools };
    const { state, expires_at } = await gate.control((ledger) =>
      statusOf(ensure(ledger, values.agent, options), { now: ledger.now, halted: ledger.gate.halted })
    );
    const lease = `${values.agent} state=${state} expires_at=${formatExpiry(expires_at)}`;
    print(`${name} ensured ${lease} (record present; not a readiness check)`);
  },
});

import { type LeaseStatus, leaseStatuses } from "../../gate/evidence/status.ts";
import { Failure } from "../../host/failure.ts";
import { hint, print, printable, printJson, printLines } from "../../host/output.ts";
import { jsonFlag, optional, text } from "../flags.ts";
import { verb } from "../verb.ts";
import { gateFlags, openGateFor } from "./common.ts";
import { formatExpiry } from "./format_expiry.ts";

export default verb({
  brief: "List leases",
  examples: ["status", "status --agent worker --json"],
  flags: { agent: optional(text("ID", "Only this agent")), json: jsonFlag, ...gateFlags },
  async run(values, { name, prefix }) {
    await using gate = await openGateFor(values);
    const halted = await gate.read((ledger) => ledger.gate.halted);
    const agents = await Array.fromAsync(leaseStatuses(gate, values.agent));
    if (values.json) printJson({ agents, halted });
    else if (agents.length === 0) print(`${name} status none`);
    else await printLines(agents.values().map(format));
    if (halted) hint(`Every agent is halted; \`${prefix} unhalt\` lifts that.`);
    if (agents.length === 0 && values.agent !== undefined) {
      throw new Failure("not_found", `there is no agent '${values.agent}'`);
    }
  },
});

function format(lease: LeaseStatus): string {
  return `agent=${lease.agent_id} state=${lease.state} expires_at=${formatExpiry(lease.expires_at)} ` +
    `parent=${lease.parent_id ?? "-"} clips=${lease.clips.join(",") || "-"} swarm_task=${lease.swarm_task_id ?? "-"} ` +
    `hard_deadline_at=${lease.hard_deadline_at ?? "-"} supervision_root=${lease.supervision_root ?? "-"}` +
    (lease.run === undefined ? "" : ` run=${printable(lease.run)}`);
}

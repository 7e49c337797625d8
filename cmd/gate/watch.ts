import { follow } from "../../gate/evidence/follow.ts";
import { type EvidenceRecord, timeOf } from "../../gate/evidence/record.ts";
import { isoSecond } from "../../host/clock.ts";
import { hint, print, printable, printJson } from "../../host/output.ts";
import { stopSignal } from "../../host/process_group.ts";
import { jsonFlag, optional, text } from "../flags.ts";
import { verb } from "../verb.ts";
import { gateFlags, openFor } from "./common.ts";

export default verb({
  brief: "Follow decisions as any process makes them",
  examples: ["watch", "watch --agent coder --json"],
  flags: { agent: optional(text("ID", "Only this agent's calls")), json: jsonFlag, ...gateFlags },
  async run(values) {
    const { agent, json } = values;
    await using gate = await openFor(values);
    using stop = stopSignal();
    const headSeq = await gate.read((ledger) => ledger.head.seq);
    hint("Watching for decisions; Ctrl-C ends.");
    for await (const record of follow(gate.reports, headSeq, stop.signal)) {
      if (record.kind !== "decision" || (agent !== undefined && record.payload.agent_id !== agent)) continue;
      const { outcome, prev: _, ...rest } = record.payload;
      if (json) printJson({ seq: record.seq, decision: outcome, ...rest });
      else print(printable(lineOf(record)));
    }
  },
});

function lineOf(record: EvidenceRecord): string {
  const { outcome, agent_id, tool, dest, code, rule, review_id, cost_usd, reason } = record.payload;
  return [
    `${isoSecond(timeOf(record) * 1000)} ${String(outcome).padEnd(5)} ${agent_id} ${tool}`,
    dest && ` to ${dest}`,
    cost_usd && ` for ${cost_usd} USD`,
    review_id && ` (${review_id})`,
    outcome === "deny" && `: ${code} by ${rule}`,
    reason && `: ${reason}`,
  ].filter(Boolean).join("");
}

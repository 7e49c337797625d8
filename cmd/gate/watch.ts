import { follow } from "../../gate/evidence/follow.ts";
import { eventOf, type GateEvent } from "../../gate/model/events.ts";
import { timeOf } from "../../gate/model/record.ts";
import { isoSecond } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { hint, print, printable, printJson, warn } from "../../host/output.ts";
import { stopSignal } from "../../host/process_group.ts";
import { integer, jsonFlag, optional, text, toggle } from "../flags.ts";
import { verb } from "../verb.ts";
import { gateFlags, openGateFor } from "./common.ts";

export default verb({
  brief: "Follow decisions as any process makes them",
  examples: ["watch", "watch --agent coder --json", "watch --evidence --after 0"],
  flags: {
    agent: optional(text("ID", "Only this agent's calls")),
    json: jsonFlag,
    evidence: toggle("Print every record with its hashes, as the JSONL file has it"),
    after: optional(integer("Begin after the record with this seq, not now")),
    ...gateFlags,
  },
  async run(values, { name }) {
    const { agent, json, evidence, after } = values;
    await using gate = await openGateFor(values);
    using stop = stopSignal();
    const headSeq = await gate.read((ledger) => ledger.head.seq);
    if (after !== undefined && after > headSeq) {
      throw new Failure("bad_request", `there is no record ${after}: the store's last is ${headSeq}`);
    }
    hint("Watching for decisions; Ctrl-C ends.");
    const onOutage = ({ message }: Error): void => warn(`${name}: ${printable(message)}; waiting for it`);
    for await (const { record, line } of follow(gate.reports, after ?? headSeq, { signal: stop.signal, onOutage })) {
      if (agent !== undefined && record.payload.agent_id !== agent) continue;
      if (evidence) print(line);
      const event = evidence ? undefined : eventOf(record);
      if (event?.kind !== "decision") continue;
      const { outcome, prev: _, ...rest } = event.payload;
      if (json) printJson({ seq: event.seq, decision: outcome, ...rest });
      else print(printable(lineOf(event)));
    }
  },
});

function lineOf(event: GateEvent<"decision">): string {
  const { outcome, agent_id, tool, dest, code, rule, review_id, cost_usd, reason } = event.payload;
  return [
    `${isoSecond(timeOf(event) * 1000)} ${outcome.padEnd(5)} ${agent_id} ${tool}`,
    dest && ` to ${dest}`,
    cost_usd && ` for ${cost_usd} USD`,
    review_id && ` (${review_id})`,
    outcome === "deny" && `: ${code} by ${rule}`,
    reason && `: ${reason}`,
  ].filter(Boolean).join("");
}

import { LineWriter } from "../../app/timeline/line_writer.ts";
import { Timeline } from "../../app/timeline/timeline.ts";
import { AgentFilter } from "../../gate/evidence/agent_filter.ts";
import { follow } from "../../gate/evidence/follow.ts";
import { Failure } from "../../host/failure.ts";
import { hint, print, printable, printJson, warn } from "../../host/output.ts";
import { stopSignal } from "../../host/process_group.ts";
import { defineCommand } from "../command.ts";
import { integer, jsonFlag, optional, text, toggle } from "../flags.ts";
import { gateFlags, readGateFor } from "./common.ts";

export default defineCommand({
  brief: "Follow decisions as any process makes them",
  examples: ["watch", "watch --agent coder --json", "watch --evidence --after 0"],
  flags: {
    agent: optional(text("ID", "Only the calls of this agent and its descendants")),
    json: jsonFlag,
    evidence: toggle("Print every record with its hashes, as the JSONL file has it"),
    after: optional(integer("Begin after the record with this seq, not now")),
    ...gateFlags,
  },
  async run(values, { name }) {
    const { agent, json, evidence, after } = values;
    await using gate = await readGateFor(values);
    using stop = stopSignal();
    const headSeq = await gate.read((ledger) => ledger.head.seq);
    if (after !== undefined && after > headSeq) {
      throw new Failure("bad_request", `there is no record ${after}: the store's last is ${headSeq}`);
    }
    hint("Watching for decisions; Ctrl-C ends.");
    const onOutage = ({ message }: Error): void => warn(`${name}: ${printable(message)}; waiting for it`);
    const [seq, polling] = [after ?? headSeq, { signal: stop.signal, onOutage }];
    const agents = agent === undefined ? undefined : new AgentFilter(gate, agent);
    if (await agents?.exists() === false) warn(`${name}: there is no agent '${agent}' yet`);
    for await (const { record, line } of evidence ? follow(gate.reports, seq, polling) : []) {
      if (await agents?.has(record.payload.agent_id) !== false) print(line);
    }
    const writer = new LineWriter({ isColoured: Deno.stdout.isTerminal() && !Deno.noColor });
    const decisions = new Timeline(gate).follow({ agent, kinds: ["allow", "deny"] }, { seq, step: 0 }, polling);
    for await (const { event } of decisions) {
      if (event.type !== "decision") continue;
      const { outcome, prev: _, ...rest } = event.record;
      if (json) printJson({ seq: event.seq, decision: outcome, ...rest });
      else print(writer.line(event));
    }
  },
});

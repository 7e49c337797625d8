import { AgentFilter } from "../../gate/evidence/agent_filter.ts";
import { type TrackedCall, trackedCalls, unknownCalls } from "../../gate/evidence/tracked_calls.ts";
import { isoSecond } from "../../host/clock.ts";
import { printJsonArray, printLines } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag, optional, text, toggle } from "../flags.ts";
import { gateFlags, readGateFor } from "./common.ts";

export default defineCommand({
  brief: "List admitted calls and how they ended",
  details: "After a crash, --unknown lists those that may or may not have run. Close each with `outcome`.",
  examples: ["calls --unknown", "calls --agent coder --json"],
  flags: {
    unknown: toggle("Only those with no outcome"),
    agent: optional(text("ID", "Only the calls of this agent and its descendants")),
    json: jsonFlag,
    ...gateFlags,
  },
  async run(values) {
    const { unknown, agent, json } = values;
    await using gate = await readGateFor(values);
    const agents = agent === undefined ? undefined : await new AgentFilter(gate, agent).requireExisting();
    const calls = unknown ? await unknownCalls(gate.reports, agents) : trackedCalls(gate.reports, agents);
    await (json ? printJsonArray(calls) : printLines(linesOf(calls)));
  },
});

async function* linesOf(calls: Iterable<TrackedCall> | AsyncIterable<TrackedCall>): AsyncGenerator<string> {
  for await (const { call_id, agent_id, tool, admitted_at, outcome } of calls) {
    yield `call=${call_id} agent=${agent_id} tool=${tool} admitted=${isoSecond(admitted_at * 1000)} outcome=${outcome}`;
  }
}

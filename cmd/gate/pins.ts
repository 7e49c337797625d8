import { acceptOffers, difference, pinReports } from "../../gate/adapters/mcp/pin_report.ts";
import { hint, print, printable, printJsonArray } from "../../host/output.ts";
import { jsonFlag, list, optional, text } from "../flags.ts";
import { UsageError, verb } from "../verb.ts";
import { signApprovals, signerFlags } from "./approver.ts";
import { gateFlags, openGateFor } from "./common.ts";

const LOST_TEXT = "Its text was lost in a restore. It is shown once the server lists its tools again.";

export default verb({
  brief: "Show MCP tools that are withheld because they are new or have changed, and accept them",
  examples: ["pins", "pins --accept p-3f9a1c0b7d2e"],
  flags: {
    agent: optional(text("ID", "Only this agent's tools")),
    accept: optional(list("Accept the definitions that were shown with these ids")),
    json: jsonFlag,
    ...signerFlags,
    ...gateFlags,
  },
  async run(values, { prefix }) {
    const { agent, accept, json } = values;
    if (accept !== undefined && (json || agent !== undefined)) {
      throw new UsageError("--accept takes no other flag but --as");
    }
    await using gate = await openGateFor(values);
    if (json) return await printJsonArray(pinReports(gate, agent));
    if (accept !== undefined) {
      for (const pin of await acceptOffers(gate, accept, (subjects) => signApprovals(gate, values.as, subjects))) {
        print(`accepted ${pin.tool} of ${pin.server} for ${pin.agentId}`);
      }
      return;
    }
    const withheld: string[] = [];
    let pinnedCount = 0;
    for await (const { id, state, agent_id, server, tool, pinned, offered } of pinReports(gate, agent)) {
      if (id === undefined) pinnedCount++;
      else {
        withheld.push(id);
        print(`${id}  ${tool} ${state === "new" ? "is new" : "has changed"} (agent ${agent_id}, server ${server})`);
        const lines = offered === undefined ? [LOST_TEXT] : difference(pinned, offered);
        print(lines.map((line) => `  ${printable(line)}\n`).join(""));
      }
    }
    print(`${pinnedCount} pinned, ${withheld.length} withheld`);
    if (withheld.length > 0) hint(`Accept those that you trust: ${prefix} pins --accept ${withheld.join(",")}`);
  },
});

import { approveTool } from "../../gate/controls/grants.ts";
import { settleReview } from "../../gate/controls/reviews.ts";
import { print } from "../../host/output.ts";
import { optional, text } from "../flags.ts";
import { UsageError, verb } from "../verb.ts";
import { control, gateFlags } from "./common.ts";

export default verb({
  brief: "Approve one pending call, or one use of an irreversible tool",
  examples: ["approve r-3f9a1c07b2de", "approve --agent worker --tool delete_file"],
  flags: {
    agent: optional(text("ID", "The agent, with --tool")),
    tool: optional(text("TOOL", "The tool that it may use once, with any arguments")),
    ...gateFlags,
  },
  args: { review: optional(text("REVIEW", "The id of a pending review")) },
  async run(values, { name }) {
    const { review, agent, tool } = values;
    if (review !== undefined && (agent ?? tool) === undefined) {
      const { agentId, tool } = await control(values, (ledger) => settleReview(ledger, review, { approved: true }));
      print(`${name} approved ${review} agent=${agentId} tool=${tool}`);
    } else if (review === undefined && agent !== undefined && tool !== undefined) {
      await control(values, (ledger) => approveTool(ledger, agent, tool));
      print(`${name} approve ${agent} ${tool}`);
    } else throw new UsageError("give either a review's id, or both --agent and --tool");
  },
});

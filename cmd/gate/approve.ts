import { approveTool, toolSubject } from "../../gate/controls/grants.ts";
import { print } from "../../host/output.ts";
import { defineCommand, UsageError } from "../command.ts";
import { duration, optional, text } from "../flags.ts";
import { answerReviews, signAs } from "./approver.ts";
import { deskFlags } from "./approver_flags.ts";
import { openGateFor } from "./common.ts";

export default defineCommand({
  brief: "Approve calls that wait for a person, or one use of an irreversible tool",
  details: "It also reverses your own denial. With several ids, it approves all of them or none.",
  examples: [
    "approve r-3f9a1c07b2de",
    "approve r-3f9a1c07b2de r-90c4e17a55b1 --for 1h",
    "approve r-3f9a1c07b2de --as ann --reason 'Checked the invoice'",
    "approve --agent worker --tool delete_file",
  ],
  flags: {
    for: optional(duration("Let the agent repeat the same action for this long, up to 24h")),
    reason: optional(text("TEXT", "Kept in evidence")),
    agent: optional(text("ID", "The agent, with --tool")),
    tool: optional(text("TOOL", "The tool that it may use once, with any arguments")),
    ...deskFlags,
  },
  rest: { ...text("REVIEW", "The ids of pending reviews"), optional: true },
  async run(values, { name, rest: ids }) {
    const { agent, tool, reason, for: for_secs } = values;
    if (ids.length > 0 && (agent ?? tool) === undefined) {
      return await answerReviews(values, { ids, answer: { approved: true, reason, for_secs }, name });
    }
    if (ids.length > 0 || agent === undefined || tool === undefined) {
      throw new UsageError("give either a review's id, or both --agent and --tool");
    }
    if ((for_secs ?? reason ?? values.serveSock) !== undefined) {
      throw new UsageError("--for, --reason and --serve-sock go with a review's id, not with --tool");
    }
    await using gate = await openGateFor(values);
    const [verified] = await signAs(gate, values.as, [toolSubject(agent, tool)]);
    await gate.control((ledger) => approveTool(ledger, agent, tool, verified));
    print(`${name} approve ${agent} ${tool}`);
  },
});

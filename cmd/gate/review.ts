import { inbox } from "../../gate/reviews/inbox.ts";
import { Failure } from "../../host/failure.ts";
import { write } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { optional, text } from "../flags.ts";
import { openDesk } from "./approver.ts";
import { deskFlags } from "./approver_flags.ts";

export default defineCommand({
  brief: "Answer the calls that wait for a person, one at a time",
  examples: ["review", "review --agent coder", "review --as ann --serve-sock /run/heddle/gate.sock"],
  flags: { agent: optional(text("ID", "Only the calls of this agent and its descendants")), ...deskFlags },
  async run(values, { prefix }) {
    const { agent } = values;
    if (!Deno.stdin.isTerminal()) {
      const advice = `a script can use \`${prefix} pending --json\`, \`approve ID\` and \`deny ID\``;
      throw new Failure("bad_request", `review needs a person at a terminal; ${advice}`);
    }
    await using opened = await openDesk(values, { needsStore: true });
    const terminal = { input: Deno.stdin.readable.pipeThrough(new TextDecoderStream()), write };
    await inbox(opened.desk, terminal, { holder: opened.holder, agent });
  },
});

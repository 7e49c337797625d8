import { Failure } from "../../host/failure.ts";
import { print, printable, warn } from "../../host/output.ts";
import { cancelRun } from "../../shuttle/runs/move_run.ts";
import { defineCommand } from "../command.ts";
import { text } from "../flags.ts";
import { agentFlag, atFlag, openToSign, signingFlags } from "./common.ts";

export default defineCommand({
  brief: "End a run permanently, even if it is stuck or damaged",
  details: "Exit 1 means that the run is cancelled, but that its gate could not be told: run the same line again.",
  examples: ["cancel bug-17 --agent alice --reason 'duplicate of bug-12'"],
  args: { run: text("RUN", "The run's id") },
  flags: { ...signingFlags, agent: agentFlag, reason: text("TEXT", "Why; it is sealed with the record"), at: atFlag },
  async run(values, call) {
    using shuttle = openToSign(values);
    try {
      const { id, state, damage } = await cancelRun(shuttle, values);
      const where = damage === undefined ? `in state '${state}'` : "while damaged";
      print(printable(`run '${id}': cancelled ${where} (terminal)`));
      return 0;
    } catch (error) {
      if (!(error instanceof Failure && error.code === "incomplete")) throw error;
      warn(printable(`${call.name}: ${error.message}`));
      return 1;
    }
  },
});

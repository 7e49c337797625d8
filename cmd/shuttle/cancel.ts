import { print, printable } from "../../host/output.ts";
import { cancelRun } from "../../shuttle/runs/move_run.ts";
import { text } from "../flags.ts";
import { verb } from "../verb.ts";
import { agentFlag, atFlag, openToSign, signingFlags } from "./common.ts";

export default verb({
  brief: "End a run for good, a stuck or damaged one too",
  examples: ["cancel bug-17 --agent alice --reason 'duplicate of bug-12'"],
  args: { run: text("RUN", "The run's id") },
  flags: { ...signingFlags, agent: agentFlag, reason: text("TEXT", "Why; it is sealed with the record"), at: atFlag },
  async run(values) {
    using shuttle = openToSign(values);
    const { id, state, damage } = await cancelRun(shuttle, values);
    print(
      printable(`run '${id}': cancelled ${damage === undefined ? `in state '${state}'` : "while damaged"} (terminal)`),
    );
  },
});

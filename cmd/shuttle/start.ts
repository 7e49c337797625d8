import { print, printable } from "../../host/output.ts";
import { startRun } from "../../shuttle/runs/move_run.ts";
import { defineCommand } from "../command.ts";
import { text } from "../flags.ts";
import { agentFlag, atFlag, isRemote, openShuttleFor, ownKeyFlag, sidecarFlag, signingFlags } from "./common.ts";

export default defineCommand({
  brief: "Start a run of a workflow",
  examples: ["start triage bug-17 --agent alice"],
  args: { workflow: text("WORKFLOW", "The name of a defined workflow"), run: text("RUN", "A new id for the run") },
  flags: { ...signingFlags, agent: agentFlag, at: atFlag, serveSock: sidecarFlag, ownKey: ownKeyFlag },
  async run(values) {
    using shuttle = isRemote(values) ? undefined : openShuttleFor(values);
    const { state, window } = shuttle
      ? await startRun(shuttle, values)
      : await (await import("../../app/join/remote_runs.ts")).startRemotely(values, values);
    print(printable(`started run '${values.run}' of '${values.workflow}' in state '${state}' (window ${window})`));
  },
});

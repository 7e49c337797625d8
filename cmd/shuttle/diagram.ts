import { Failure } from "../../host/failure.ts";
import { print, printJson } from "../../host/output.ts";
import { diagram } from "../../shuttle/definition/diagram.ts";
import { describeDamage } from "../../shuttle/model/run.ts";
import { requireWorkflow } from "../../shuttle/runs/move_run.ts";
import { requireRun } from "../../shuttle/runs/read_run.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag, optional, text } from "../flags.ts";
import { openShuttleFor, shuttleFlags } from "./common.ts";

export default defineCommand({
  brief: "Draw a workflow as a Mermaid diagram",
  examples: ["diagram triage", "diagram triage --run bug-17"],
  args: { workflow: text("WORKFLOW", "The name of a defined workflow") },
  flags: {
    ...shuttleFlags,
    json: jsonFlag,
    run: optional(text("RUN", "Draw the version that this run follows, and mark where it has been")),
  },
  async run(values) {
    using shuttle = openShuttleFor(values);
    await shuttle.log.refresh();
    const newest = await requireWorkflow(shuttle.log, values.workflow);
    const run = values.run === undefined ? undefined : await requireRun(shuttle.log, values.run);
    if (run?.damage !== undefined) throw new Failure("log_corrupt", describeDamage(run.id, run.damage));
    const workflow = run?.workflow ?? newest;
    if (workflow.name !== newest.name) {
      throw new Failure("bad_request", `run '${values.run}' follows '${workflow.name}', not '${newest.name}'`);
    }
    const mermaid = diagram(workflow, run);
    if (values.json) {
      printJson({ workflow: workflow.name, digest: workflow.digest, definition: workflow.record, mermaid });
    } else print(mermaid);
  },
});

import { hint, print } from "../../host/output.ts";
import { advanceRun } from "../../shuttle/move_run.ts";
import { parseRecordable } from "../../shuttle/record_value.ts";
import { optional, text } from "../flags.ts";
import { verb } from "../verb.ts";
import { agentFlag, atFlag, openFor, shuttleFlags, stepLine } from "./common.ts";

export default verb({
  brief: "Take one step of a run, and sign it",
  examples: [
    "advance bug-17 --step claim --agent alice",
    `advance bug-17 --step finish --agent ci --from claimed --once job-812 --data '{"commit": "4f2a"}'`,
  ],
  args: { run: text("RUN", "The run's id") },
  flags: {
    ...shuttleFlags,
    step: text("STEP", "The step to take"),
    agent: agentFlag,
    at: atFlag,
    from: optional(text("STATE", "Refuse unless the run is in this state")),
    once: optional(text("KEY", "Make a retry with the same key succeed and record nothing")),
    data: optional({ placeholder: "JSON", brief: "Evidence to seal with the step", parse: parseRecordable }),
  },
  async run(values) {
    using shuttle = openFor(values);
    const advanced = await advanceRun(shuttle, values);
    print(stepLine(advanced));
    if (advanced.repeated) hint("That step was taken before with this key; nothing was recorded now.");
  },
});

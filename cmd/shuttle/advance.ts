import { advanceWhenApproved } from "../../app/join/advance_when_approved.ts";
import { hint, print, printable } from "../../host/output.ts";
import { parseRecordable } from "../../shuttle/model/record_value.ts";
import type { Advanced, AdvanceRequest } from "../../shuttle/runs/move_run.ts";
import { defineCommand } from "../command.ts";
import { duration, optional, text } from "../flags.ts";
import {
  agentFlag,
  atFlag,
  isRemote,
  openShuttleFor,
  ownKeyFlag,
  sidecarFlag,
  signingFlags,
  stepLine,
} from "./common.ts";

const wait = duration("How long to wait for a person, if the step needs one; 1h if no value is given");

export default defineCommand({
  brief: "Take one step of a run, and sign it",
  details: "A step with `approval: true` is refused until a person approves it; run the same line again, or --wait.\n" +
    "With a credential in HEDDLE_ADMISSION_TOKEN, the sidecar takes the step, and signs it unless --own-key is given.",
  examples: [
    "advance bug-17 --step claim --agent alice",
    `advance bug-17 --step finish --agent ci --from claimed --once job-812 --data '{"commit": "4f2a"}'`,
    "advance release-42 --step approve --agent lead --wait 10m",
  ],
  args: { run: text("RUN", "The run's id") },
  flags: {
    ...signingFlags,
    step: text("STEP", "The step to take"),
    agent: agentFlag,
    at: atFlag,
    from: optional(text("STATE", "Refuse unless the run is in this state")),
    once: optional(text("KEY", "Make a retry with the same key succeed and record nothing")),
    data: optional({ placeholder: "JSON", brief: "Evidence to seal with the step", parse: parseRecordable }),
    wait: optional({ ...wait, inferEmpty: true, parse: (input) => wait.parse(input || "1h") }),
    serveSock: sidecarFlag,
    ownKey: ownKeyFlag,
  },
  async run(values) {
    const { serveSock, ownKey, wait: waitSecs } = values;
    const advanced = isRemote(values)
      ? await (await import("../../app/join/remote_runs.ts")).advanceRemotely(values, { serveSock, ownKey, waitSecs })
      : await advanceHere(values);
    print(stepLine(advanced));
    if (advanced.repeated) hint("That step was taken before with this key; nothing was recorded now.");
  },
});

async function advanceHere(
  values: AdvanceRequest & { requireExistingKeys: boolean; wait?: number },
): Promise<Advanced> {
  using shuttle = openShuttleFor(values);
  const onHold = (reason: string): void => hint(printable(`Waiting: ${reason}`));
  return await advanceWhenApproved(shuttle, values, { waitSecs: values.wait, onHold });
}

import { incident } from "../../gate/evidence/incident.ts";
import { print } from "../../host/output.ts";
import { choice, optional, text } from "../flags.ts";
import { verb } from "../verb.ts";
import { agentFlags, openFor } from "./common.ts";
import { writeReport } from "./write_report.ts";

const always = { ...optional(choice(["true", "false", ""], "Always so")), placeholder: "BOOL", inferEmpty: true };

export default verb({
  brief: "Sum up all that an agent and its descendants did",
  examples: ["incident --agent worker"],
  flags: { ...agentFlags, out: optional(text("FILE", "Write it here")), json: always, children: always },
  async run(values) {
    await using gate = await openFor(values);
    const report = JSON.stringify(await incident(gate, values.agent));
    if (values.out === undefined) print(report);
    else await writeReport(values.out, report, gate.parts.settings);
  },
});

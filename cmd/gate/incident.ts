import type { Gate } from "../../gate/admit/gate.ts";
import { incident } from "../../gate/evidence/incident.ts";
import { print } from "../../host/output.ts";
import { defineCommand, UsageError } from "../command.ts";
import { choice, optional, text } from "../flags.ts";
import { readKeys } from "../read_keys.ts";
import { agentFlags, readGateFor } from "./common.ts";
import { writeReport } from "./write_report.ts";

const always = {
  ...optional(choice(["true", "false", ""], "Always true; accepted for DeadBolt's scripts")),
  placeholder: "BOOL",
  inferEmpty: true,
};

export default defineCommand({
  brief: "Summarise what an agent and its descendants did",
  examples: ["incident --agent worker", "incident --agent worker --html incident.html --keys keys.ttl"],
  flags: {
    ...agentFlags,
    out: optional(text("FILE", "Write the JSON here")),
    html: optional(text("FILE", "Write an HTML page instead, with the runs and an audit")),
    keys: optional(text("FILE", "The public keys that the page's audit trusts")),
    json: always,
    children: always,
  },
  async run(values, { name }) {
    const { html, out, keys } = values;
    if (html === undefined ? keys !== undefined : out !== undefined) {
      throw new UsageError("--keys goes with --html, and --out without it");
    }
    await using gate = await readGateFor(values);
    if (html !== undefined) return await writePage(gate, { ...values, html });
    const report = JSON.stringify(await incident(gate, values.agent, { withRule: name !== "deadbolt" }));
    if (values.out === undefined) print(report);
    else await writeReport(values.out, report, gate.settings);
  },
});

async function writePage(
  gate: Gate,
  { agent, html, keys }: { agent: string; html: string; keys?: string },
): Promise<void> {
  const { progress } = await import("../../host/progress.ts");
  const { gatherCase } = await import("../../app/timeline/gather_case.ts");
  const { incidentPage } = await import("../../app/timeline/incident_page.ts");
  const found = await gatherCase(gate, agent, { registrations: await readKeys(keys), progress });
  const { openTimeline } = await import("../../app/timeline/open_timeline.ts");
  await using timeline = await openTimeline();
  await writeReport(html, incidentPage(timeline, found), gate.settings);
}

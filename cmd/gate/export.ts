import { AgentFilter } from "../../gate/evidence/agent_filter.ts";
import { exportJson, exportText, recordsAbout } from "../../gate/evidence/export.ts";
import { printLines } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { choice, optional, text, toggle, withDefault } from "../flags.ts";
import { agentFlags, readGateFor } from "./common.ts";
import { writeReport } from "./write_report.ts";

export default defineCommand({
  brief: "Print an agent's evidence, one record a line",
  examples: ["export --agent worker --children --out worker.jsonl"],
  flags: {
    ...agentFlags,
    out: optional(text("FILE", "Write it here")),
    json: {
      ...withDefault(choice(["true", "false", ""], "JSON, or key=value when false"), "true"),
      placeholder: "BOOL",
      inferEmpty: true,
    },
    children: toggle("Include its descendants"),
  },
  async run(values, { name }) {
    // DeadBolt's callers expect its fields alone, and nothing for an unknown agent.
    const isOwn = name !== "deadbolt";
    await using gate = await readGateFor(values, { orEmpty: !isOwn });
    if (isOwn) await new AgentFilter(gate, values.agent).requireExisting();
    const format = values.json === "false" ? exportText : exportJson;
    async function* lines(): AsyncGenerator<string> {
      for await (const record of recordsAbout(gate, values.agent, values)) yield format(record, { withRule: isOwn });
    }
    await (values.out === undefined ? printLines(lines()) : writeReport(values.out, lines(), gate.settings));
  },
});

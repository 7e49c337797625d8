import { exportJson, exportText, recordsAbout } from "../../gate/evidence/export.ts";
import { printLines } from "../../host/output.ts";
import { choice, optional, text, toggle, withDefault } from "../flags.ts";
import { verb } from "../verb.ts";
import { agentFlags, openGateFor } from "./common.ts";
import { writeReport } from "./write_report.ts";

export default verb({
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
  async run(values) {
    await using gate = await openGateFor(values);
    const format = values.json === "false" ? exportText : exportJson;
    async function* lines(): AsyncGenerator<string> {
      for await (const record of recordsAbout(gate, values.agent, values)) yield format(record);
    }
    await (values.out === undefined ? printLines(lines()) : writeReport(values.out, lines(), gate.settings));
  },
});

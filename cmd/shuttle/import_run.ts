import { print, printable, warn } from "../../host/output.ts";
import { readInput } from "../../host/read_input.ts";
import { importRuns, MAX_IMPORT_BYTES } from "../../shuttle/runs/import_runs.ts";
import { defineCommand } from "../command.ts";
import { text } from "../flags.ts";
import { agentFlag, openToSign, signingFlags } from "./common.ts";

export default defineCommand({
  brief: "Import runs that happened elsewhere, signed by the importer",
  details: "FILE has one define, start or transition on each line. All of it is imported, or none.",
  examples: ["import-run game-7.jsonl --agent importer"],
  args: { file: text("FILE", "JSON lines, or /dev/stdin") },
  flags: { ...signingFlags, agent: agentFlag },
  async run(values) {
    const { file: name, agent } = values;
    using shuttle = openToSign(values);
    const { lineCount, warnings } = await importRuns(shuttle, { text: readInput(name, MAX_IMPORT_BYTES), name, agent });
    for (const warning of warnings) warn(printable(`${name}: ${warning}`));
    print(printable(`imported ${lineCount} records from ${name} (signed by '${agent}')`));
  },
});

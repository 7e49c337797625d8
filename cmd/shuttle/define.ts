import { readRules } from "../../app/join/read_rules.ts";
import { hint, print, printable, warn } from "../../host/output.ts";
import { readInput } from "../../host/read_input.ts";
import { parseJsonc } from "../../seal/jsonc.ts";
import { checkDefinition, checkRulesOf } from "../../shuttle/definition/check_definition.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { MAX_VALUE_BYTES } from "../../shuttle/model/record_value.ts";
import { defineCommand } from "../command.ts";
import { text, toggle } from "../flags.ts";
import { atFlag, openShuttleFor, shuttleFlags } from "./common.ts";

export default defineCommand({
  brief: "Record a workflow, or a new version of one",
  details: "FILE is JSON, with comments if you like. Runs in flight keep the version that they started under.",
  examples: ["define triage.json", "define --check triage.json"],
  args: { file: text("FILE", "The definition, or /dev/stdin") },
  flags: { ...shuttleFlags, at: atFlag, check: toggle("Check the file and record nothing") },
  async run(values) {
    const source = parseJsonc(readInput(values.file, MAX_VALUE_BYTES), values.file);
    if (values.check) {
      const { record, warnings } = checkDefinition(source);
      await checkRulesOf(record, source, readRules);
      warnings.map(printable).forEach(warn);
      return print(`workflow '${record.name}' is valid; nothing was recorded`);
    }
    using shuttle = openShuttleFor(values);
    const { name, seq, version, warnings } = await defineWorkflow(shuttle, source, values);
    warnings.map(printable).forEach(warn);
    print(`defined workflow '${name}' (record ${seq})`);
    if (version > 1) hint(`This is version ${version}. Sealed runs keep the version that they started under.`);
  },
});

import type { Check } from "../drills/check.ts";
import { gateDrill } from "../drills/gate_drill.ts";
import { Stage } from "../drills/stage.ts";
import { workflowDrill } from "../drills/workflow_drill.ts";
import { Failure } from "../host/failure.ts";
import { print, printJson } from "../host/output.ts";
import { selfCommand } from "../host/self.ts";
import { VERSION } from "../version.ts";
import { defineCommand } from "./command.ts";
import { jsonFlag } from "./flags.ts";

export default defineCommand({
  brief: "Prove that this installation works, in a temporary directory",
  details: "It runs a real sidecar and a signed workflow. It touches none of your state and needs no network.",
  examples: ["drill"],
  flags: { json: jsonFlag },
  failureExit: 1,
  async run({ json }, { name }) {
    using stage = new Stage(selfCommand(), `${name}-drill-`);
    const checks: Check[] = [];
    for (const drill of [gateDrill, workflowDrill]) {
      for await (const check of drill(stage)) {
        checks.push(check);
        if (check.found !== check.expected) {
          if (json) printJson({ passed: false, version: VERSION, checks });
          throw new Failure(
            `drill_failed:${check.name}`,
            `${check.name}: expected ${check.expected}, found ${check.found}`,
          );
        }
        // DeadBolt's callers compare the whole of stdout.
        if (!json && name !== "deadbolt") print(`ok  ${check.name.padEnd(21)} ${check.found}`);
      }
    }
    if (json) printJson({ passed: true, version: VERSION, checks });
    else print(`${name} drill ok`);
  },
});

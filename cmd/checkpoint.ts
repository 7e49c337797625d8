import { checkpoint } from "../app/audit/checkpoint.ts";
import { hint, printJson } from "../host/output.ts";
import { progress } from "../host/progress.ts";
import { defineCommand } from "./command.ts";
import { toggle } from "./flags.ts";

export default defineCommand({
  brief: "Print a signed statement of where the gate's evidence and the workflow log end",
  details: "Keep it where this machine cannot change it. `audit --against FILE` then also detects a history that " +
    "was cut off or rewritten. It first audits what is new since the last one, and signs nothing on a finding.",
  examples: ["checkpoint >> /mnt/elsewhere/checkpoints.jsonl"],
  flags: {
    force: toggle("Sign even though the audit has findings"),
    full: toggle("Audit everything, not only what is new"),
    json: toggle("Print JSON, as it always does"),
  },
  async run({ force, full }) {
    printJson(await checkpoint({ force, full, progress }));
    hint("Keep that line elsewhere, and check against it with: heddle audit --against FILE");
  },
});

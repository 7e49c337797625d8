import { examine } from "../app/doctor/examine.ts";
import { print, printable, printJson } from "../host/output.ts";
import { processEnv } from "../host/paths.ts";
import { progress } from "../host/progress.ts";
import { defineCommand } from "./command.ts";
import { jsonFlag, optional, text } from "./flags.ts";

const FAILURE_EXIT = 1;
const MARKS = { ok: "ok", warning: "WARN", failure: "FAIL" };

export default defineCommand({
  brief: "Check this installation, and say how to fix each problem",
  details: "It changes nothing. Run it as the user, and with the variables, that do the real work. Exit 1 on a FAIL.",
  examples: ["doctor", "doctor --serve-sock 127.0.0.1:9782 --json"],
  flags: {
    serveSock: optional(text("ADDRESS", "The sidecar to ask, in place of HEDDLE_SOCK or the default socket")),
    json: jsonFlag,
  },
  async run({ serveSock, json }) {
    const results = [];
    for await (const result of examine({ env: processEnv, sidecar: serveSock, progress })) {
      results.push(result);
      if (json) continue;
      print(`${MARKS[result.level].padEnd(6)}${result.check.padEnd(9)}${printable(result.text)}`);
      if (result.level !== "ok") print(`${"fix: ".padStart(15)}${printable(result.mend)}`);
    }
    const healthy = results.every(({ level }) => level !== "failure");
    if (json) printJson({ version: 1, healthy, checks: results });
    return healthy ? 0 : FAILURE_EXIT;
  },
});

import { loadPolicy } from "../../app/load_policy.ts";
import { verdictToWire } from "../../gate/adapters/sidecar/wire.ts";
import { runTests } from "../../gate/admit/run_policy_tests.ts";
import { print, printJson } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag, list, optional, text } from "../flags.ts";
import { failureLine } from "./policy_text.ts";

export default defineCommand({
  brief: "Check a policy file and run its tests, without touching the store",
  examples: ["test heddle-policy.jsonc", "test heddle-policy.jsonc --workflows release.jsonc"],
  flags: { json: jsonFlag, workflows: optional(list("Definition files to test against, in place of the log's")) },
  args: { file: text("FILE", "The policy file") },
  async run({ file, json, workflows }) {
    const results = await runTests(await loadPolicy(file, { drafts: workflows }));
    const failed = results.filter(({ passed }) => !passed);
    if (json) printJson(results.map((result) => ({ ...result, verdict: verdictToWire(result.verdict) })));
    else {print(
        [...failed.map(failureLine), `${results.length - failed.length} passed, ${failed.length} failed`].join("\n"),
      );}
    return failed.length === 0 ? 0 : 1;
  },
});

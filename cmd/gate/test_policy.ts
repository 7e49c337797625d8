import { verdictToWire } from "../../gate/adapters/sidecar/wire.ts";
import { runTests } from "../../gate/admit/run_policy_tests.ts";
import { readPolicy } from "../../gate/policy/parse_policy.ts";
import { print, printJson } from "../../host/output.ts";
import { jsonFlag, text } from "../flags.ts";
import { verb } from "../verb.ts";
import { failureLine } from "./policy_text.ts";

export default verb({
  brief: "Check a policy file and run its tests, without touching the store",
  examples: ["test heddle-policy.jsonc"],
  flags: { json: jsonFlag },
  args: { file: text("FILE", "The policy file") },
  async run({ file, json }) {
    const results = await runTests(await readPolicy(file));
    const failed = results.filter(({ passed }) => !passed);
    if (json) printJson(results.map((result) => ({ ...result, verdict: verdictToWire(result.verdict) })));
    else {print(
        [...failed.map(failureLine), `${results.length - failed.length} passed, ${failed.length} failed`].join("\n"),
      );}
    return failed.length === 0 ? 0 : 1;
  },
});

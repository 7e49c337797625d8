import { loadPolicy } from "../../app/load_policy.ts";
import { runTests } from "../../gate/admit/run_policy_tests.ts";
import { applyPolicy } from "../../gate/policy/apply_policy.ts";
import { coverage } from "../../gate/policy/coverage.ts";
import { storedAgents } from "../../gate/policy/live_policy.ts";
import type { Ledger } from "../../gate/store/ledger.ts";
import { Failure } from "../../host/failure.ts";
import { printable, printJson, printLines, warn } from "../../host/output.ts";
import { jsonFlag, optional, text, toggle } from "../flags.ts";
import { readKeys } from "../read_keys.ts";
import { verb } from "../verb.ts";
import { leaseFlags, openGateFor } from "./common.ts";
import { coverageLines, failureLine } from "./policy_text.ts";

export default verb({
  brief: "Check a policy file, run its tests, and put it in force",
  details: "It creates missing leases, revives none, and empties the tools of an agent that was taken out of the file.",
  examples: ["apply heddle-policy.jsonc", "apply heddle-policy.jsonc --dry-run"],
  flags: {
    dryRun: toggle("Show what would change, and store nothing"),
    keys: optional(text("FILE", "The public keys to pin for workflows, in place of the key directory's")),
    json: jsonFlag,
    ...leaseFlags,
  },
  args: { file: text("FILE", "The policy file") },
  async run(values) {
    const { file, dryRun, json } = values;
    const policy = await loadPolicy(file, { registrations: await readKeys(values.keys) });
    const tests = await runTests(policy);
    const failures = tests.filter(({ passed }) => !passed).map(failureLine);
    if (failures.length > 0) throw new Failure("bad_request", [...failures, "nothing was applied"].join("\n"));

    const apply = (ledger: Ledger) => {
      const applied = applyPolicy(ledger, policy);
      const ids = applied.agents.filter(({ result }) => result !== "skipped").map(({ id }) => id);
      return { ...applied, stored: storedAgents(ledger, ids) };
    };
    await using gate = await openGateFor(values);
    const { digest, notifyChanged, approverChanges, stored, ...applied } =
      await (dryRun ? gate.read(apply) : gate.control(apply));
    const agents = applied.agents.map((agent) => ({ ...agent, ...coverage(stored, agent.id) }));
    for (const warning of [policy, ...agents].flatMap(({ warnings }) => warnings)) warn(`warning: ${warning}`);
    if (json) {
      return printJson({
        applied: !dryRun,
        digest,
        tests: tests.length,
        notify_changed: notifyChanged,
        approver_changes: approverChanges,
        agents,
      });
    }
    await printLines([
      ...agents.flatMap((agent) => [
        `agent ${agent.id}: ${agent.result}${agent.stopped === undefined ? "" : `; ${agent.stopped}`}`,
        ...agent.changes.map((change) => `  ${change}`),
        ...(agent.result === "skipped" ? [] : coverageLines(agent)),
      ]),
      ...approverChanges,
      ...(notifyChanged ? [printable(`notify: ${JSON.stringify(policy.file.notify) ?? "unset"}`)] : []),
      `${dryRun ? "dry run, nothing stored" : `applied ${digest}`}; tests passed: ${tests.length}`,
    ]);
  },
});

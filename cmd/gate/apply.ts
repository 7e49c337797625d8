import { loadPolicy } from "../../app/load_policy.ts";
import { runTests } from "../../gate/admit/run_policy_tests.ts";
import { applyPolicy, type ChangedRule } from "../../gate/policy/apply_policy.ts";
import { coverage } from "../../gate/policy/coverage.ts";
import { storedAgents } from "../../gate/policy/live_policy.ts";
import type { Ledger } from "../../gate/store/ledger.ts";
import { Failure } from "../../host/failure.ts";
import { printable, printJson, printLines, warn } from "../../host/output.ts";
import { userPolicyPath } from "../../host/paths.ts";
import { defineCommand, UsageError } from "../command.ts";
import { canConfirm, confirm } from "../confirm.ts";
import { jsonFlag, optional, text, toggle } from "../flags.ts";
import { pastTime } from "../past_time.ts";
import { readKeys } from "../read_keys.ts";
import { agentsLosingAll, idleWarnings } from "./apply_risks.ts";
import { leaseFlags, openGateFor, readGateFor } from "./common.ts";
import { coverageLines, failureLine } from "./policy_text.ts";

/** Differs from the exit codes of a failure and a usage error, so that CI can tell them apart. */
const DIFFERENCE_EXIT = 3;

export default defineCommand({
  brief: "Check a policy file, run its tests, and put it in force",
  details: "It creates missing leases, revives none, and empties the tools of an agent that was taken out of the file.",
  examples: [
    "apply heddle-policy.jsonc",
    "apply heddle-policy.jsonc --dry-run --replay 7d",
    "apply heddle-policy.jsonc --dry-run --exit-code",
  ],
  flags: {
    dryRun: toggle("Show what would change, and store nothing"),
    replay: optional(
      pastTime("With --dry-run: list the journal's calls since then whose verdict would change, such as 7d"),
    ),
    exitCode: toggle(`With --dry-run: exit ${DIFFERENCE_EXIT} if the file differs from the policy in force`),
    keys: optional(text("FILE", "The public keys to pin for workflows, in place of the key directory's")),
    yes: toggle("Do not ask before taking every tool from an agent"),
    json: jsonFlag,
    ...leaseFlags,
  },
  args: { file: optional(text("FILE", "The policy file; the one that setup wrote by default")) },
  async run(values) {
    const { file = userPolicyPath(), dryRun, json } = values;
    if (!dryRun && (values.exitCode || values.replay !== undefined)) {
      throw new UsageError("--replay and --exit-code go with --dry-run");
    }
    const policy = await loadPolicy(file, { registrations: await readKeys(values.keys) });
    const tests = await runTests(policy);
    const failures = tests.filter(({ passed }) => !passed).map(failureLine);
    if (failures.length > 0) throw new Failure("bad_request", [...failures, "nothing was applied"].join("\n"));

    const apply = (ledger: Ledger) => {
      const applied = applyPolicy(ledger, policy);
      const ids = applied.agents.filter(({ result }) => result !== "skipped").map(({ id }) => id);
      return { ...applied, stored: storedAgents(ledger, ids) };
    };
    await using gate =
      await (dryRun ? readGateFor(values, { orEmpty: values.replay === undefined }) : openGateFor(values));
    const losing = dryRun || values.yes || !canConfirm() ? [] : await gate.read((it) => agentsLosingAll(it, policy));
    if (losing.length > 0 && !confirm(`This takes every tool from ${losing.join(", ")}. Apply it?`)) {
      throw new Failure("bad_request", "nothing was applied; to keep an agent, put it in the file as `show` prints it");
    }
    const { digest, notifyChanged, approverChanges, stored, ...applied } =
      await (dryRun ? gate.read(apply) : gate.control(apply));
    const agents = applied.agents.map((agent) => ({ ...agent, ...coverage(stored, agent.id) }));
    const warnings = [...[policy, ...agents].flatMap(({ warnings }) => warnings), ...idleWarnings(policy.file, stored)];
    for (const warning of warnings) warn(`warning: ${warning}`);
    const replay = values.replay === undefined
      ? undefined
      : await (await import("../../gate/evidence/replay_journal.ts")).replayJournal(gate, policy, values.replay);
    const differs = notifyChanged || approverChanges.length > 0 ||
      agents.some(({ result }) => result !== "unchanged" && result !== "skipped");
    const exit = values.exitCode && differs ? DIFFERENCE_EXIT : 0;
    if (json) {
      printJson({
        applied: !dryRun,
        digest,
        tests: tests.length,
        notify_changed: notifyChanged,
        approver_changes: approverChanges,
        agents,
        replay,
      });
      return exit;
    }
    await printLines([
      ...agents.flatMap((agent) => [
        `agent ${agent.id}: ${agent.result}${agent.stopped === undefined ? "" : `; ${agent.stopped}`}`,
        ...agent.changes.flatMap((change) => [
          `  ${change}`,
          ...agent.changed_rules?.filter(({ id }) => change === `rule ${id}: changed`).flatMap(ruleDifference) ?? [],
        ]),
        ...(agent.result === "skipped" ? [] : coverageLines(agent)),
      ]),
      ...approverChanges,
      ...(notifyChanged ? [printable(`notify: ${JSON.stringify(policy.file.notify) ?? "unset"}`)] : []),
      ...(replay ? (await import("./replay_text.ts")).replayLines(replay) : []),
      `${dryRun ? "dry run, nothing stored" : `applied ${digest}`}; tests passed: ${tests.length}`,
    ]);
    return exit;
  },
});

/** Returns the old and new text of each part of a rule that differs. */
function ruleDifference({ was, is }: ChangedRule): string[] {
  return Object.keys({ ...was, ...is }).flatMap((key) => {
    const [old, present] = [was, is].map((rule) => Reflect.get(rule, key))
      .map((value) => typeof value === "string" ? value : JSON.stringify(value));
    if (old === present) return [];
    return [old && `    - ${key}: ${old}`, present && `    + ${key}: ${present}`].flatMap((line) =>
      line ? printable(line) : []
    );
  });
}

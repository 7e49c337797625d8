import { audit } from "../app/audit/audit.ts";
import { describeAudit } from "../app/audit/describe_audit.ts";
import { print, printable, printJson } from "../host/output.ts";
import { progress } from "../host/progress.ts";
import { defineCommand, UsageError } from "./command.ts";
import { jsonFlag, optional, text, toggle } from "./flags.ts";
import { readTrust, trustFlags } from "./read_trust.ts";

const FINDING_EXIT = 1;

export default defineCommand({
  brief: "Check the gate's evidence and state, and the workflow log, offline",
  details: "It recomputes every hash and checks every signature, with public keys alone. Exit 1 on any finding.",
  examples: ["audit", "audit --keys keys.ttl --against checkpoints.jsonl", "audit for-auditor --keys keys.ttl"],
  args: { dir: optional(text("DIR", "A bundle to check, in place of this machine's state")) },
  flags: {
    ...trustFlags,
    local: toggle("Check this host's own closed log, in place of the shared one"),
    json: jsonFlag,
  },
  async run({ dir, keys, against, local: isLocal, json }) {
    if (isLocal && dir !== undefined) throw new UsageError("--local checks this machine's log, so it takes no bundle");
    const options = { progress, ...await readTrust({ keys, against }) };
    const report = dir === undefined
      ? await audit({ ...options, isLocal })
      : await (await import("../app/audit/bundle.ts")).auditBundle(dir, options);
    const { result, gate = null, workflows = null, joined = null, limits, acknowledged, findings, findingCount } =
      report;
    if (json) {
      printJson({
        version: 1,
        result,
        gate,
        workflows,
        joined,
        summaries: report.summaries,
        limits,
        acknowledged,
        findings,
        finding_count: findingCount,
      });
    } else print(describeAudit(report).map(printable).join("\n"));
    return result === "failed" ? FINDING_EXIT : 0;
  },
});

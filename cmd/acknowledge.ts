import { acknowledge, ID_CHARS, openFindings } from "../app/audit/acknowledge.ts";
import { hint, print, printable, printJson } from "../host/output.ts";
import { progress } from "../host/progress.ts";
import { defineCommand, UsageError } from "./command.ts";
import { jsonFlag, optional, text, toggle } from "./flags.ts";
import { readTrust, trustFlags } from "./read_trust.ts";

export default defineCommand({
  brief: "Accept a finding of the audit, with a signed record that every later audit shows",
  details: "With no id it lists the open findings. An acknowledged finding no longer fails the audit or stops " +
    "`checkpoint`. It changes nothing in the store: undo whatever was tampered with first.",
  examples: ["acknowledge", 'acknowledge 3f9a1c07d2e4 --reason "database restored after the outage"'],
  rest: { ...text("ID", "The findings to acknowledge"), optional: true },
  flags: {
    reason: optional(text("TEXT", "Why the finding is accepted")),
    all: toggle("Acknowledge every open finding"),
    ...trustFlags,
    json: jsonFlag,
  },
  async run({ reason, all, json, ...trust }, { rest: ids }) {
    const isListing = ids.length === 0 && !all;
    if (all && ids.length > 0) throw new UsageError("give ids or --all, not both");
    if (isListing && reason !== undefined) throw new UsageError("give the ids of the findings, or --all");
    if (!isListing && !reason?.trim()) throw new UsageError("give --reason, which later audits will show");
    const options = { progress, ...await readTrust(trust) };
    if (isListing) {
      const findings = (await openFindings(options)).findings.map((each) => ({
        ...each,
        id: each.id.slice(0, ID_CHARS),
      }));
      if (json) return printJson(findings);
      for (const { id, part, problem } of findings) print(printable(`${id} (${part}): ${problem}`));
      return hint(
        findings.length > 0 ? "Accept one with: heddle acknowledge ID --reason TEXT" : "There is no open finding.",
      );
    }
    const { signed, unrecorded } = await acknowledge({ ids: all ? "all" : ids, reason: reason ?? "" }, options);
    if (json) printJson(signed);
    else {for (const { finding, problem } of signed) {
        print(printable(`acknowledged ${finding.slice(0, ID_CHARS)}: ${problem}`));
      }}
    if (unrecorded !== undefined) hint(printable(`It counts, but is not in the gate's evidence: ${unrecorded}`));
  },
});

import type { Audit } from "./audit.ts";

/** Formats an audit as lines for a person, with the verdict last. */
export function describeAudit(audit: Audit): string[] {
  const { result, gate, workflows, joined, summaries, limits, acknowledged, findings, findingCount } = audit;
  const gateFacts = gate && [
    count(gate.records, "record"),
    gate.migrated > 0 && `${gate.migrated} from DeadBolt`,
    gate.archived && `${gate.archived} archived`,
    gate.boundary && `checked from a signed boundary after record ${gate.boundary}`,
  ];
  const logFacts = workflows && [
    count(workflows.records, "record"),
    count(workflows.runs, "run"),
    `${workflows.unsealed} unsealed`,
    workflows.unsigned > 0 && `${workflows.unsigned} of those unsigned`,
    workflows.adopted > 0 && `${workflows.adopted} adopted from before the operator signed`,
  ];
  const joinFacts = joined && [
    count(joined.runs, "run"),
    count(joined.approvals, "approved step"),
    `${count(joined.calls, "call")} allowed by a run's state`,
    joined.elsewhere > 0 && `${count(joined.elsewhere, "run")} in other logs not checked`,
  ];
  const verdicts = {
    verified: "verified",
    partial: `partly verified: ${limits.join("; ")}`,
    consistent: workflows?.unvouched
      ? `consistent; definitions and rotations unchecked: ${workflows.unvouched} (add what \`keys init heddle/operator\` prints to --keys)`
      : "consistent; signers unchecked (give --keys FILE to check them)",
    failed: `FAILED: ${count(findingCount, "finding")}`,
  };
  return [
    `gate:      ${gate ? `${gateFacts?.filter(Boolean).join(", ")}; ${anchoring(gate)}` : "no store"}`,
    `workflows: ${workflows ? `${logFacts?.filter(Boolean).join(", ")}; ${anchoring(workflows)}` : "no log"}`,
    ...joinFacts ? [`joined:    ${joinFacts.filter(Boolean).join(", ")}`] : [],
    ...summaries,
    ...acknowledged.map(({ part, problem, by, at, reason }) =>
      `ACKNOWLEDGED (${part}): ${problem} [${by}, ${at}: ${reason}]`
    ),
    ...findings.map(({ part, problem }) => `FINDING (${part}): ${problem}`),
    ...findingCount > findings.length ? [`and ${findingCount - findings.length} more`] : [],
    verdicts[result],
  ];
}

function anchoring({ anchored, records }: { anchored: number; records: number }): string {
  if (anchored === 0) return "not anchored, so a cut-off end would not show";
  return anchored >= records
    ? "anchored to its end"
    : `anchored for the first ${anchored}, not the last ${records - anchored}`;
}

/** Returns a number with its noun, in the plural if needed. */
export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

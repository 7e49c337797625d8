import { type Audit, audit } from "../app/audit.ts";
import { print, printable, printJson } from "../host/output.ts";
import { progress } from "../host/progress.ts";
import { readInput } from "../host/read_input.ts";
import { parseCheckpoints } from "../seal/checkpoint.ts";
import { MAX_KEYS_FILE_BYTES, parseRegistrations } from "../shuttle/keys/parse_registrations.ts";
import { jsonFlag, optional, text } from "./flags.ts";
import { verb } from "./verb.ts";

const FINDING_EXIT = 1;
const MAX_CHECKPOINTS_BYTES = 16 << 20;

export default verb({
  brief: "Check the gate's evidence and the workflow log, offline",
  details: "It recomputes every hash and checks every signature, with public keys alone. Exit 1 on any finding.",
  examples: ["audit", "audit --keys keys.ttl --against checkpoints.jsonl"],
  flags: {
    keys: optional(text("FILE", "The public keys that you trust: output of `keys init` or of `keys list --json`")),
    against: optional(text("FILE", "Checkpoints that both histories must still contain")),
    json: jsonFlag,
  },
  async run({ keys, against, json }) {
    const report = await audit({
      progress,
      registrations: keys === undefined ? undefined : parseRegistrations(readInput(keys, MAX_KEYS_FILE_BYTES), keys),
      checkpoints: against === undefined ? [] : parseCheckpoints(readInput(against, MAX_CHECKPOINTS_BYTES), against),
    });
    const { result, gate = null, workflows = null, findings, findingCount } = report;
    if (json) printJson({ version: 1, result, gate, workflows, findings, finding_count: findingCount });
    else print(describe(report).map(printable).join("\n"));
    return result === "failed" ? FINDING_EXIT : 0;
  },
});

function describe({ result, gate, workflows, findings, findingCount }: Audit): string[] {
  const gateFacts = gate && [count(gate.records, "record"), gate.migrated > 0 && `${gate.migrated} from DeadBolt`];
  const logFacts = workflows && [
    count(workflows.records, "record"),
    count(workflows.runs, "run"),
    `${workflows.unsealed} unsealed`,
    workflows.unsigned > 0 && `${workflows.unsigned} of those unsigned`,
  ];
  const verdicts = {
    verified: "verified",
    consistent: "consistent; signers unchecked (give --keys FILE to check them)",
    failed: `FAILED: ${count(findingCount, "finding")}`,
  };
  return [
    `gate:      ${gate ? `${gateFacts?.filter(Boolean).join(", ")}; ${anchoring(gate)}` : "no store"}`,
    `workflows: ${workflows ? `${logFacts?.filter(Boolean).join(", ")}; ${anchoring(workflows)}` : "no log"}`,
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

function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

import { Failure } from "../../host/failure.ts";
import { print, printable, printJson } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { EMBEDDED } from "../../shuttle/graph/destination.ts";
import {
  type GraphVerdict,
  isSigned,
  openVerifier,
  type Verifier,
  verifyRun,
  verifyWindow,
} from "../../shuttle/graph/verify_graph.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag, optional, text } from "../flags.ts";
import { graphFlags, identityFlag, targetFor } from "./graph_target.ts";

const UNSIGNED_DEFINITION =
  "no registered key of the operator shows that the workflow's restrictions are the real ones";

export default defineCommand({
  brief: "Check a run's signatures, seals and history from the graph alone",
  details: "Findings go to stdout, with exit 1. With --window, --json prints one line for each run.",
  examples: ["verify bug-17", "verify --window 2026-08"],
  args: { run: optional(text("RUN", "The run's id")) },
  flags: {
    ...graphFlags,
    window: optional(text("YYYY-MM", "Verify every run of this window")),
    identityGraph: identityFlag,
    json: jsonFlag,
  },
  async run(values, call) {
    const { run, window, json, identityGraph: identityIri } = values;
    if ((run === undefined) === (window === undefined)) {
      throw new Failure("bad_request", "name either a RUN or a --window YYYY-MM to verify");
    }
    using target = await targetFor(values, call);
    const verifier = await openVerifier(target.graph, { namespace: settingsFrom(processEnv).namespace, identityIri });
    const advice = target.destination === EMBEDDED
      ? "a key counts only once you have registered it: " +
        `${call.prefix} keys list --json > keys.json, review that file, then ${call.prefix} keys register keys.json`
      : undefined;
    const isVerified = await (run === undefined ? showWindow : showRun)(verifier, run ?? window ?? "", {
      json,
      advice,
    });
    return isVerified ? 0 : 1;
  },
});

type Style = { json: boolean; advice?: string };

function printVerdict(verdict: GraphVerdict): void {
  printJson({ verified: verdict.findings.length === 0 && isSigned(verdict), ...verdict });
}

function printAdvice({ registrations }: Verifier, { advice }: Style): void {
  if (advice === undefined) return;
  print(registrations.length === 0 ? `no key is registered in the embedded graph, and ${advice}` : advice);
}

async function showRun(verifier: Verifier, id: string, style: Style): Promise<boolean> {
  const verdict = await verifyRun(verifier, id);
  const { findings, transitions, signed_start } = verdict;
  if (style.json) printVerdict(verdict);
  else if (findings.length === 0) {
    print(`all ${transitions} exported transitions verify${signed_start ? "; signed start verifies" : ""}`);
    print(printable(`  ${headLine(verdict)}`));
  } else {
    for (const finding of findings) print(printable(finding.text));
    if (findings.some(({ kind }) => kind === "signer")) printAdvice(verifier, style);
    const areSignatures = findings.every(({ kind }) => kind === "signature" || kind === "signer");
    const what = !areSignatures ? "check(s)" : signed_start ? "signature(s)" : `of ${transitions} transitions`;
    print(`${findings.length} ${what} FAILED verification`);
  }
  return findings.length === 0;
}

function headLine(verdict: GraphVerdict): string {
  const { records, head, state, terminal, unsealed, definition_checked, definition_signed } = verdict;
  const ending = definition_checked ? terminal ? " (terminal)" : " (open)" : "";
  return `head: record ${records}, state '${state}'${ending}${head ? `, ${head}` : ""}; ${unsealed} unsealed` +
    (definition_checked ? "" : "; the graph holds only the names of the workflow's steps, so its rules are unchecked") +
    (definition_signed === false ? `; ${UNSIGNED_DEFINITION}` : "");
}

async function showWindow(verifier: Verifier, month: string, style: Style): Promise<boolean> {
  const sum = { runs: 0, failed: 0, transitions: 0, unsealed: 0, unsigned: 0, unregistered: 0, unvouched: 0 };
  for await (const verdict of verifyWindow(verifier, month)) {
    sum.runs++;
    sum.transitions += verdict.transitions;
    sum.unsealed += verdict.unsealed;
    if (verdict.definition_signed === false) sum.unvouched++;
    if (verdict.findings.length > 0) sum.failed++;
    else if (!isSigned(verdict)) sum.unsigned++;
    if (verdict.findings.some(({ kind }) => kind === "signer")) sum.unregistered++;
    if (style.json) printVerdict(verdict);
    else for (const { text } of verdict.findings) print(printable(`run '${verdict.run}': ${text}`));
  }
  if (sum.unsigned === sum.runs) throw new Failure("not_found", `no run of window ${month} has a signature to verify`);
  if (style.json) return sum.failed === 0;
  if (sum.failed === 0 && sum.unvouched > 0) print(`in ${sum.unvouched} of the runs, ${UNSIGNED_DEFINITION}`);
  if (sum.unregistered > 0) printAdvice(verifier, style);
  print(
    sum.failed > 0
      ? `${sum.failed} of ${sum.runs} runs of window ${month} FAILED verification`
      : `all ${sum.runs - sum.unsigned} runs of window ${month} verify: ${sum.transitions} transitions; ` +
        `${sum.unsealed} unsealed${sum.unsigned > 0 ? `; ${sum.unsigned} more have nothing signed` : ""}`,
  );
  return sum.failed === 0;
}

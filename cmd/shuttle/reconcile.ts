import { Failure } from "../../host/failure.ts";
import { print, printable, printJson, warn } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { reconcile, type ReconcileEvent } from "../../shuttle/reconcile/reconcile.ts";
import { defineCommand } from "../command.ts";
import { duration, jsonFlag, optional, text, toggle, withDefault } from "../flags.ts";
import { agentFlag, openToSign, signingFlags, stepLine } from "./common.ts";

const FLAGGED_EXIT = 1;

/** What `--json` prints. */
type Report = Record<"steps" | "seeds" | "flagged", object[]> & { busy: boolean; faults: string[] };

export default defineCommand({
  brief: "Take the steps whose seeds have closed or whose waits are over",
  details: "Made for cron: if another reconcile is running, it exits at once. Exit 1 means that a run needs a " +
    "person, and exit 2 that something is broken; either way, all other runs were processed.",
  examples: ["reconcile --agent cron", "reconcile bug-17 --agent cron --dry-run"],
  args: { run: optional(text("RUN", "Only this run")) },
  flags: {
    ...signingFlags,
    agent: agentFlag,
    dryRun: toggle("Say what is due; make no seed and take no step"),
    json: jsonFlag,
    sdTimeout: withDefault(duration("How long one call of sd may take"), "120s"),
  },
  async run(values, { name }) {
    using shuttle = openToSign(values);
    const flags: string[] = [];
    const faults: string[] = [];
    const report: Report = { busy: false, steps: [], seeds: [], flagged: [], faults };
    const options = { ...values, sd: processEnv("SHUTTLE_SD"), sdTimeoutSecs: values.sdTimeout };
    for await (const event of reconcile(shuttle, options)) {
      if (values.json) addTo(report, event);
      if (event.kind === "busy") warn(`${name}: another reconcile is under way, so this one did nothing`);
      else if (event.kind === "flag") flags.push(`FLAGGED: run '${event.run}': ${event.reason}`);
      else if (event.kind === "fault") faults.push(event.message);
      else if (!values.json) print(printable(describe(event)));
    }
    if (values.json) printJson({ version: 1, ...report });
    flags.map(printable).forEach(warn);
    if (faults.length > 0) throw new Failure("incomplete", faults.map(printable).join(`\n${name}: `));
    return flags.length > 0 ? FLAGGED_EXIT : 0;
  },
});

function describe(event: Extract<ReconcileEvent, { kind: "seed" | "step" | "would-step" }>): string {
  if (event.kind === "step") return stepLine(event.advanced);
  if (event.kind === "would-step") {
    const { from, step, to } = event.edge;
    return `run '${event.run}': would take ${from} -[${step}]-> ${to}`;
  }
  const { run, step, visit, seed } = event;
  const found = seed === undefined ? "would make or find its seed" : `seed ${seed.id} ${seed.status}`;
  return `run '${run}' step '${step}' visit ${visit}: ${found}`;
}

function addTo(report: Report, event: ReconcileEvent): void {
  if (event.kind === "busy") report.busy = true;
  else if (event.kind === "flag") report.flagged.push({ run: event.run, reason: event.reason });
  else if (event.kind === "seed") {
    const { run, step, visit, seed } = event;
    report.seeds.push({ run, step, visit, id: seed?.id ?? null, status: seed?.status ?? null });
  } else if (event.kind !== "fault") {
    const { run, step, from, to } = event.kind === "step" ? event.advanced.record : { ...event.edge, run: event.run };
    report.steps.push({ run, step, from, to, taken: event.kind === "step" });
  }
}

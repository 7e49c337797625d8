import { Failure } from "../../host/failure.ts";
import { print, printable, printJson, printJsonArray, write } from "../../host/output.ts";
import { listRuns, type RunSummary, summaryOf, unreadableLines } from "../../shuttle/list_runs.ts";
import { readRun } from "../../shuttle/read_run.ts";
import { describeDamage } from "../../shuttle/run.ts";
import { isIdleFor, type RunStatus, runStatus, shownState } from "../../shuttle/run_status.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";
import { duration, jsonFlag, optional, text, toggle } from "../flags.ts";
import { UsageError, verb } from "../verb.ts";
import { openFor, shuttleFlags } from "./common.ts";

export default verb({
  brief: "Show where one run stands, or list them all",
  details: "A damaged run is listed as 'damaged' and explained on stderr, after the rest, with exit 2.",
  examples: ["status", "status bug-17 --json", "status --open --workflow triage --older-than 24h"],
  args: { run: optional(text("RUN", "The run's id")) },
  flags: {
    ...shuttleFlags,
    json: jsonFlag,
    open: toggle("List only runs that have not ended"),
    workflow: optional(text("NAME", "List only runs of this workflow")),
    olderThan: optional(duration("List only runs whose last record is at least this old")),
  },
  async run(values) {
    const { run, json, open, workflow, olderThan } = values;
    using shuttle = openFor(values);
    if (run !== undefined && (open || workflow !== undefined || olderThan !== undefined)) {
      throw new UsageError("--open, --workflow and --older-than filter the list; leave out RUN");
    }
    const problems = await (run === undefined ? showAll(shuttle, values) : showOne(shuttle, run, json));
    if (problems.length > 0) throw new Failure("log_corrupt", ["log corrupt:", ...problems].join("\n  "));
  },
});

function line(run: RunSummary): string {
  const names = `${printable(run.id)}\t${printable(run.workflow)}\t${printable(shownState(run))}`;
  return `${names}\t${run.finished ? "terminal" : "open"}`;
}

function problemsOf({ id, damage, cancelled }: RunSummary): string[] {
  return damage === undefined || cancelled ? [] : [describeDamage(id, damage)];
}

async function showOne(shuttle: Shuttle, id: string, json: boolean): Promise<string[]> {
  const run = summaryOf(await readRun(shuttle, id));
  if (json) printJson(runStatus(shuttle, run));
  else print(`${line(run)}\t${run.transitions} events`);
  return problemsOf(run);
}

async function showAll(
  shuttle: Shuttle,
  options: { json: boolean; open: boolean; workflow?: string; olderThan?: number },
): Promise<string[]> {
  const { json, olderThan } = options;
  const problems: string[] = [];
  async function* pages(): AsyncGenerator<RunSummary[]> {
    for await (const page of listRuns(shuttle, options)) {
      const runs = olderThan === undefined ? page : page.filter((run) => isIdleFor(run, olderThan, shuttle.clock));
      problems.push(...runs.flatMap(problemsOf));
      yield runs;
    }
  }
  async function* statuses(): AsyncGenerator<RunStatus> {
    for await (const runs of pages()) yield* runs.map((run) => runStatus(shuttle, run));
  }
  if (json) await printJsonArray(statuses());
  else for await (const runs of pages()) write(runs.map((run) => `${line(run)}\n`).join(""));
  return [...problems, ...unreadableLines(shuttle.log)];
}

import { systemClock } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { print, printable, printJson, printJsonArray, write } from "../../host/output.ts";
import { describeFields } from "../../shuttle/model/fields.ts";
import { describeDamage } from "../../shuttle/model/run.ts";
import { listRuns, type RunFilter, type RunSummary, summaryOf, unreadableLines } from "../../shuttle/runs/list_runs.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { isIdleFor, type RunStatus, runStatus, shownState } from "../../shuttle/runs/run_status.ts";
import { defineCommand, UsageError } from "../command.ts";
import { duration, jsonFlag, optional, text, toggle } from "../flags.ts";
import { isRemote, openShuttleFor, shuttleFlags, sidecarFlag } from "./common.ts";

export default defineCommand({
  brief: "Show one run's state, or list all runs",
  details: "A damaged run is listed as 'damaged' and explained on stderr, after the rest, with exit 2.",
  examples: ["status", "status bug-17 --json", "status --open --workflow triage --older-than 24h"],
  args: { run: optional(text("RUN", "The run's id")) },
  flags: {
    ...shuttleFlags,
    json: jsonFlag,
    open: toggle("List only runs that have not ended"),
    workflow: optional(text("NAME", "List only runs of this workflow")),
    olderThan: optional(duration("List only runs whose last record is at least this old")),
    serveSock: sidecarFlag,
  },
  async run(values) {
    const { run, json, open, workflow, olderThan } = values;
    if (run !== undefined && (open || workflow !== undefined || olderThan !== undefined)) {
      throw new UsageError("--open, --workflow and --older-than filter the list; leave out RUN");
    }
    const list = isRemote(values) ? showOwn : showAll;
    const problems = run === undefined ? await list(values) : showOne(await statusOf(run, values), json);
    if (problems.length > 0) throw new Failure("log_corrupt", ["log corrupt:", ...problems].join("\n  "));
  },
});

function line(run: Pick<RunSummary, "id" | "workflow" | "finished">, state: string): string {
  const names = `${printable(run.id)}\t${printable(run.workflow)}\t${printable(state)}`;
  return `${names}\t${run.finished ? "terminal" : "open"}`;
}

function problemsOf({ id, damage, cancelled }: Pick<RunSummary, "id" | "damage" | "cancelled">): string[] {
  return damage === undefined || cancelled ? [] : [describeDamage(id, damage)];
}

async function statusOf(id: string, values: { requireExistingKeys: boolean; serveSock?: string }): Promise<RunStatus> {
  if (isRemote(values)) return await (await import("../../app/join/remote_runs.ts")).remoteStatus(id, values);
  using shuttle = openShuttleFor(values);
  return await runStatus(shuttle, summaryOf(await readRun(shuttle, id)));
}

function showOne(status: RunStatus, json: boolean): string[] {
  const { run: id, workflow, state, terminal: finished, cancelled, damage, events, fields = {} } = status;
  if (json) printJson(status);
  else {
    print(`${line({ id, workflow, finished }, state)}\t${events} events`);
    for (const field of describeFields(fields)) print(`  ${printable(field)}`);
  }
  return problemsOf({ id, cancelled, damage: damage ?? undefined });
}

/** Lists the runs that a credential's agent has signed in. */
async function showOwn(
  options: RunFilter & { json: boolean; olderThan?: number; serveSock?: string },
): Promise<string[]> {
  const { json, olderThan } = options;
  const all = await (await import("../../app/join/remote_runs.ts")).remoteRuns(options, options);
  const runs = all.filter((run) =>
    olderThan === undefined || isIdleFor({ lastAt: run.last_at }, olderThan, systemClock)
  );
  if (json) printJson(runs);
  else {write(
      runs.map(({ run: id, workflow, terminal, state }) => `${line({ id, workflow, finished: terminal }, state)}\n`)
        .join(""),
    );}
  return runs.flatMap(({ run: id, cancelled, damage }) => problemsOf({ id, cancelled, damage: damage ?? undefined }));
}

async function showAll(
  options: { requireExistingKeys: boolean; json: boolean; open: boolean; workflow?: string; olderThan?: number },
): Promise<string[]> {
  const { json, olderThan } = options;
  using shuttle = openShuttleFor(options);
  const problems: string[] = [];
  async function* pages(): AsyncGenerator<RunSummary[]> {
    for await (const page of listRuns(shuttle, options)) {
      const runs = olderThan === undefined ? page : page.filter((run) => isIdleFor(run, olderThan, shuttle.clock));
      problems.push(...runs.flatMap(problemsOf));
      yield runs;
    }
  }
  async function* statuses(): AsyncGenerator<RunStatus> {
    for await (const runs of pages()) yield* await Promise.all(runs.map((run) => runStatus(shuttle, run)));
  }
  if (json) await printJsonArray(statuses());
  else for await (const runs of pages()) write(runs.map((run) => `${line(run, shownState(run))}\n`).join(""));
  return [...problems, ...await unreadableLines(shuttle.log)];
}

// All that the console reads from the workflow log.
import { isRunRecord } from "../../shuttle/model/record.ts";
import { listRuns, summaryOf } from "../../shuttle/runs/list_runs.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { type RunStatus, runStatus } from "../../shuttle/runs/run_status.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";
import { drawRun } from "../timeline/draw_run.ts";

const PAGE_RUNS = 100;

/** Returns one page of the open runs, in order of id. Pass `next` as `after` to get the following page. */
export async function openRuns(shuttle: Shuttle, after?: string): Promise<{ runs: RunStatus[]; next?: string }> {
  for await (const page of listRuns(shuttle, { open: true, after })) {
    const runs = await Promise.all(page.slice(0, PAGE_RUNS).map((run) => runStatus(shuttle, run)));
    return { runs, next: page.length > PAGE_RUNS ? runs.at(-1)?.run : undefined };
  }
  return { runs: [] };
}

/**
 * Returns one run, with its diagram as markup in which all text is escaped.
 * @throws {Failure} `not_found`.
 */
export async function drawnRun(shuttle: Shuttle, id: string): Promise<RunStatus & { diagram?: string }> {
  const run = await readRun(shuttle, id);
  const records = Array.from(await shuttle.log.entriesOf(id), ({ record }) => record).filter(isRunRecord);
  const diagram = run.workflow && drawRun({ run, records }, run.workflow).text;
  return { ...await runStatus(shuttle, summaryOf(run)), diagram };
}

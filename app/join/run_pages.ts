// Lists runs and their records a page at a time, so that no request blocks the sidecar or exceeds the reply limit.
import { Failure } from "../../host/failure.ts";
import type { Entry } from "../../shuttle/model/record.ts";
import { describeDamage } from "../../shuttle/model/run.ts";
import { listRuns, type RunFilter } from "../../shuttle/runs/list_runs.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { type RunStatus, runStatus } from "../../shuttle/runs/run_status.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";

/** One page of items. If `next` is set there may be more: pass it as `after` to get them. */
export interface Page<Item, Cursor> {
  items: Item[];
  next?: Cursor;
}

const RUNS_EXAMINED = 200;
const PAGE_CHARS = 256 << 10;

/**
 * Returns a page of the runs in which `agent` has signed a record, or of all runs if `agent` is undefined. A page can
 * be empty and still have a `next`.
 */
export async function pageOfRuns(
  shuttle: Shuttle,
  filter: RunFilter,
  agent?: string,
): Promise<Page<RunStatus, string>> {
  const items: RunStatus[] = [];
  let [examined, chars] = [0, 0];
  for await (const runs of listRuns(shuttle, filter)) {
    for (const run of runs) {
      const entries = agent === undefined ? undefined : Iterator.from(await shuttle.log.entriesOf(run.id));
      if (entries?.some(({ record }) => record.agent === agent) !== false) {
        items.push(await runStatus(shuttle, run));
        chars += JSON.stringify(items.at(-1)).length;
      }
      if (++examined >= RUNS_EXAMINED || chars >= PAGE_CHARS) return { items, next: run.id };
    }
  }
  return { items };
}

/**
 * Returns a page of a run's records after `afterSeq`.
 * @throws {Failure} `not_found` for an unknown run; `log_corrupt` for a damaged one.
 */
export async function pageOfHistory(shuttle: Shuttle, run: string, afterSeq = -1): Promise<Page<Entry, number>> {
  const { damage } = await readRun(shuttle, run);
  if (damage !== undefined) throw new Failure("log_corrupt", `log corrupt: ${describeDamage(run, damage)}`);
  const items: Entry[] = [];
  let chars = 0;
  for (const entry of await shuttle.log.entriesOf(run)) {
    if (entry.seq <= afterSeq) continue;
    items.push(entry);
    if ((chars += JSON.stringify(entry).length) >= PAGE_CHARS) return { items, next: entry.seq };
  }
  return { items };
}

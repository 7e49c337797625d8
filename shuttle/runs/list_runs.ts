import { mapAhead } from "../../host/map_ahead.ts";
import type { RunLog } from "../log/run_log.ts";
import type { RunFilter, RunSummary } from "../model/run_summary.ts";
import type { Shuttle } from "../shuttle.ts";
import { loadRun, logContext } from "./read_run.ts";

export { type RunFilter, type RunSummary, summaryOf } from "../model/run_summary.ts";

const PAGE_RUNS = 1000;
/** Small enough that replayed runs are collected in V8's young generation, which keeps the heap small. */
const SUMMARISE_RUNS = 200;
const RUNS_IN_FLIGHT = 32;

/** Lists runs in code point order of their ids, a page at a time. A run is replayed only if its lines have changed. */
export async function* listRuns(shuttle: Shuttle, filter: RunFilter = {}): AsyncGenerator<RunSummary[]> {
  const { log } = shuttle;
  await summariseStale(shuttle);
  for (let from: string | undefined = filter.after ?? ""; from !== undefined;) {
    const page: RunSummary[] = await log.runs.list(filter, from, PAGE_RUNS + 1);
    from = page.splice(PAGE_RUNS)[0]?.id;
    yield page.filter(({ id }) => id !== filter.after);
  }
}

/** Counts the runs that have not ended. */
export async function countOpenRuns(shuttle: Shuttle): Promise<number> {
  await summariseStale(shuttle);
  return await shuttle.log.runs.countOpen();
}

/** Returns a message for each line that is not JSON and that names no run. */
export async function unreadableLines(log: RunLog): Promise<string[]> {
  return (await log.unreadable()).map((seq) =>
    `${log.locate(seq)} is not JSON; restore it, or replace it with {"type": "void"} so that no record is renumbered`
  );
}

/** Replays the runs whose lines have changed. The lock is taken a page at a time, so that writers get their turn. */
export async function summariseStale({ log, progress }: Pick<Shuttle, "log" | "progress">): Promise<void> {
  await log.refresh();
  const stale = await log.runs.countStale();
  using bar = progress?.("checking runs", stale);
  for (let done = 0, count = stale; count > 0 && done < stale; bar?.update(done += count)) {
    count = await log.locked(() => summarisePage(log), { create: false });
  }
}

async function summarisePage(log: RunLog): Promise<number> {
  const context = logContext(log);
  const stale = await log.runs.stale(SUMMARISE_RUNS);
  const runs = await Array.fromAsync(mapAhead(stale, RUNS_IN_FLIGHT, (id) => loadRun(log, id, context)));
  await log.runs.remember(runs.filter((run) => run !== undefined));
  return stale.length;
}

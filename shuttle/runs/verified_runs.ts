import type { RunHead } from "../model/replay_run.ts";
import type { Run } from "../model/run.ts";
import type { Shuttle } from "../shuttle.ts";
import { loadRun, logContext } from "./read_run.ts";

const MAX_CACHED_RUNS = 10_000;

/**
 * For a caller that asks after the same runs again and again, such as the gate at each admission. While the log is
 * unchanged an answer costs one `stat`. It checks each seal itself, once, taking the index's word for none, and a run
 * that no longer passes through the head that it last saw comes back damaged.
 */
export function verifiedRuns({ log }: Pick<Shuttle, "log">): (id: string) => Promise<Run | undefined> {
  const cache = new Map<string, { stamp: string; run: Run | undefined; seen?: RunHead }>();
  return async (id) => {
    await log.refresh();
    const { stamp } = log;
    const cached = cache.get(id);
    if (cached?.stamp === stamp) return cached.run;
    const run = await loadRun(log, id, {
      ...logContext(log),
      remembered: cached?.seen && { ...cached.seen, checked: true },
    });
    const seen = run?.head && run.damage === undefined ? { records: run.records, head: run.head } : cached?.seen;
    if (cache.size >= MAX_CACHED_RUNS) cache.clear();
    cache.set(id, { stamp, run, seen });
    return run;
  };
}

import { format } from "../gate/adapters/sidecar/metrics.ts";
import { withTimeout } from "../host/clock.ts";
import { JOBS, lastJob } from "../shuttle/runs/job_times.ts";
import { countOpenRuns } from "../shuttle/runs/list_runs.ts";
import type { Shuttle } from "../shuttle/shuttle.ts";

/** Less than a scraper's usual timeout. A log that is being indexed takes longer, and is counted by a later scrape. */
const SCRAPE_MS = 4000;

/**
 * Returns a function that renders the workflow log's metrics. If the log does not answer, `log_up` is 0 and the scrape
 * still succeeds.
 */
export function workflowMetrics(openEngine: () => Shuttle): () => Promise<string> {
  let reading: Promise<string | undefined> | undefined;
  async function read(): Promise<string> {
    const shuttle = openEngine();
    const open = await countOpenRuns(shuttle);
    const jobs = await Promise.all(JOBS.map(async (job) => ({ job, ...await lastJob(shuttle.log, job) })));
    return [
      format("open_runs gauge", "Runs that have not ended.", [["", open]]),
      format("flagged_runs gauge", "Runs that the last reconcile left for a person.", [["", jobs[0]?.flagged ?? 0]]),
      ...jobs.map(({ job, at }) =>
        format(`last_${job}_timestamp_seconds gauge`, `When ${job} last ended, or 0.`, [["", at]])
      ),
    ].join("");
  }
  return async () => {
    const text = await withTimeout(
      SCRAPE_MS,
      reading ??= read().catch(() => undefined).finally(() => reading = undefined),
    );
    return format("log_up gauge", "Whether the workflow log answered this scrape.", [["", text ? 1 : 0]]) +
      (text ?? "");
  };
}

// When each of cron's jobs last ran to its end, for monitoring.
import type { RunLog } from "../log/run_log.ts";
import { parseLine } from "../log/scan_lines.ts";
import type { Shuttle } from "../shuttle.ts";

/** The jobs whose times are kept. */
export const JOBS = ["reconcile", "export", "checkpoint"] as const;

type Job = typeof JOBS[number];

/**
 * Records that a job has just ended. A failure to record it is ignored: the job's work is done, and monitoring will
 * report the stale time.
 */
export async function noteJob({ log, clock }: Shuttle, job: Job, facts: { flagged?: number } = {}): Promise<void> {
  const text = `${JSON.stringify({ at: Math.floor(clock() / 1000), ...facts })}\n`;
  await Promise.try(() => log.writeNote(`last-${job}`, text)).catch(() => {});
}

/** When a job last ended, in Unix seconds, and for `reconcile` how many runs it flagged. Both are 0 if it never has. */
export async function lastJob(log: RunLog, job: Job): Promise<{ at: number; flagged: number }> {
  const { at, flagged } = parseLine(await log.readNote(`last-${job}`) ?? "{}");
  return { at: Number(at) || 0, flagged: Number(flagged) || 0 };
}

import type { Log } from "./log.ts";

/** The log's hash at a run's last line. It changes when the run gains a record, or when anything before that is edited. */
export function markOf({ index }: Log, run: string): string | undefined {
  const sql = "SELECT hex(head) AS mark FROM lines WHERE run = ? ORDER BY seq DESC LIMIT 1";
  return index.get<{ mark: string }>(sql, run)?.mark;
}

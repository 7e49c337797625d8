import { isFinished, type Run } from "../../model/run.ts";
import { isWaiting, type RunSummary } from "../../model/run_summary.ts";
import type { RunIndex } from "../run_log.ts";
import type { FileLog } from "./file_log.ts";
import type { LogIndex } from "./log_index.ts";

type Row = Omit<RunSummary, "finished" | "cancelled" | "damage"> & {
  finished: number;
  cancelled: number;
  damage: string | null;
};

const LIST = `
  SELECT id, workflow, digest, state, window, entered_at AS enteredAt, last_at AS lastAt, transitions, unsealed,
    finished, cancelled, damage
  FROM runs WHERE id >= ?1 AND state IS NOT NULL AND NOT (?2 AND finished) AND workflow = coalesce(?3, workflow)
    AND (?4 IS NULL OR window = ?4) AND (NOT ?5 OR waiting OR damage IS NOT NULL)
  ORDER BY id LIMIT ?6`;
const MARK = "SELECT hex(head) AS mark FROM lines WHERE run = ? ORDER BY seq DESC LIMIT 1";
const SEED = "SELECT id FROM seeds WHERE run = ? AND step = ? AND visit = ?";

/** Returns the {@link RunIndex} of a file log. */
export function fileRuns(log: FileLog): RunIndex {
  const count = (where: string): number =>
    log.index.get<{ count: number }>(`SELECT count(*) AS count FROM runs WHERE ${where}`)?.count ?? 0;
  return {
    markOf: (run) => log.index.get<{ mark: string }>(MARK, run)?.mark,
    has: (run) => log.index.get("SELECT 1 FROM runs WHERE id = ?", run) !== undefined,
    list: ({ open = false, waiting = false, workflow = null, window = null }, from, limit) =>
      log.index.all<Row>(LIST, from, Number(open || waiting), workflow, window, Number(waiting), limit).map((row) => ({
        ...row,
        finished: row.finished === 1,
        cancelled: row.cancelled === 1,
        damage: row.damage === null ? undefined : JSON.parse(row.damage),
      })),
    countOpen: () => count("NOT finished"),
    stale: (limit) =>
      log.index.all<{ id: string }>("SELECT id FROM runs WHERE fresh = 0 LIMIT ?", limit).map(({ id }) => id),
    countStale: () => count("fresh = 0"),
    remember: (runs) => log.index.transaction(() => runs.forEach((run) => rememberRun(log.index, run))),
    seedIds: (places) =>
      places.map(({ run, step, visit }) => log.index.get<{ id: string }>(SEED, run, step, visit)?.id),
    rememberSeed: ({ run, step, visit }, id) =>
      log.locked(() => log.index.run("INSERT OR REPLACE INTO seeds VALUES (?, ?, ?, ?)", run, step, visit, id)),
  };
}

/** Stores a run's head and its summary for listings in the index. The caller holds the lock. */
export function rememberRun(index: LogIndex, run: Run): void {
  index.run(
    `UPDATE runs SET fresh = 1, workflow = ?, digest = ?, state = ?, window = ?, entered_at = ?, last_at = ?,
     transitions = ?, unsealed = ?, finished = ?, cancelled = ?, waiting = ?, damage = ? WHERE id = ?`,
    run.start?.definition ?? "",
    run.workflow?.digest ?? null,
    run.state,
    run.window ?? null,
    run.enteredAt,
    run.lastAt,
    run.transitions,
    run.unsealed,
    Number(isFinished(run)),
    Number(run.cancelled !== undefined),
    Number(isWaiting(run)),
    run.damage === undefined ? null : JSON.stringify(run.damage),
    run.id,
  );
  if (run.damage !== undefined) return;
  index.run("UPDATE runs SET records = ?, head = ?, checked = 1 WHERE id = ?", run.records, run.head, run.id);
}

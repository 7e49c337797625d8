import { mapAhead } from "../../host/map_ahead.ts";
import type { Log } from "../log/log.ts";
import { type Damage, isFinished, type Run } from "../model/run.ts";
import type { Shuttle } from "../shuttle.ts";
import { loadRun, logContext, rememberRun } from "./read_run.ts";

/** What a listing says of a run. */
export interface RunSummary {
  id: string;
  workflow: string;
  /** The digest of the version that it follows. */
  digest: string | null;
  state: string;
  window: string | null;
  enteredAt: string;
  lastAt: string;
  transitions: number;
  unsealed: number;
  finished: boolean;
  cancelled: boolean;
  damage?: Damage;
}

/** Which runs to list. */
export interface RunFilter {
  /** Only those that have not ended, the damaged among them. */
  open?: boolean;
  workflow?: string;
  window?: string;
  /** Only those whose id comes after this one. */
  after?: string;
  /** Only those that `reconcile` has to look at: at a seed or `after` step, or damaged. */
  waiting?: boolean;
}

const PAGE_RUNS = 1000;
/** Few enough that replayed runs are dropped while they are young, which keeps the heap small. */
const SUMMARISE_RUNS = 200;
const RUNS_IN_FLIGHT = 32;

type Row = Omit<RunSummary, "finished" | "cancelled" | "damage"> & {
  finished: number;
  cancelled: number;
  damage: string | null;
};

/** Lists runs in code point order of their ids, a page at a time. A run is replayed only if its lines have changed. */
export async function* listRuns(shuttle: Shuttle, filter: RunFilter = {}): AsyncGenerator<RunSummary[]> {
  const { log } = shuttle;
  await summariseStale(shuttle);
  const sql = `
    SELECT id, workflow, digest, state, window, entered_at AS enteredAt, last_at AS lastAt, transitions, unsealed,
      finished, cancelled, damage
    FROM runs WHERE id >= ?1 AND state IS NOT NULL AND NOT (?2 AND finished) AND workflow = coalesce(?3, workflow)
      AND (?4 IS NULL OR window = ?4) AND (NOT ?5 OR waiting OR damage IS NOT NULL)
    ORDER BY id LIMIT ${PAGE_RUNS + 1}`;
  const { open = false, waiting = false, workflow = null, window = null } = filter;
  for (let from: string | undefined = filter.after ?? ""; from !== undefined;) {
    const rows: Row[] = log.index.all<Row>(sql, from, Number(open || waiting), workflow, window, Number(waiting));
    from = rows.splice(PAGE_RUNS)[0]?.id;
    yield rows.filter(({ id }) => id !== filter.after).map((row) => ({
      ...row,
      finished: row.finished === 1,
      cancelled: row.cancelled === 1,
      damage: row.damage === null ? undefined : JSON.parse(row.damage),
    }));
  }
}

/** Sums up a run that has been replayed. */
export function summaryOf(run: Run): RunSummary {
  const { id, state, enteredAt, lastAt, transitions, unsealed, damage } = run;
  const version = { workflow: run.start?.definition ?? "", digest: run.workflow?.digest ?? null };
  const ending = { finished: isFinished(run), cancelled: run.cancelled !== undefined, damage };
  return { id, ...version, state, window: run.window ?? null, enteredAt, lastAt, transitions, unsealed, ...ending };
}

/** Names each line that is not JSON and that no run can be blamed for. */
export function unreadableLines(log: Log): string[] {
  return log.index.all<{ seq: number }>("SELECT seq FROM unreadable").map(({ seq }) =>
    `${log.locate(seq)} is not JSON; restore it, or replace it with {"type": "void"} so that no record is renumbered`
  );
}

/** The lock is taken a page at a time, so that writers get their turn. */
async function summariseStale({ log, progress }: Shuttle): Promise<void> {
  await log.refresh();
  const stale = log.index.get<{ count: number }>("SELECT count(*) AS count FROM runs WHERE fresh = 0")?.count ?? 0;
  using bar = progress?.("checking runs", stale);
  for (let done = 0, count = stale; count > 0 && done < stale; bar?.update(done += count)) {
    count = await log.locked(() => summarisePage(log), { create: false });
  }
}

async function summarisePage(log: Log): Promise<number> {
  const context = logContext(log);
  const stale = log.index.all<{ id: string }>(`SELECT id FROM runs WHERE fresh = 0 LIMIT ${SUMMARISE_RUNS}`);
  const runs = await Array.fromAsync(mapAhead(stale, RUNS_IN_FLIGHT, ({ id }) => loadRun(log, id, context)));
  log.index.transaction(() => runs.forEach((run) => run && rememberRun(log, run)));
  return stale.length;
}

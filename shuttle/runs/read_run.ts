import { Failure } from "../../host/failure.ts";
import { readRotations, rotatedKey } from "../keys/rotations.ts";
import type { Log } from "../log/log.ts";
import { INDEX_FILE } from "../log/log_index.ts";
import { type ReplayContext, replayRun } from "../model/replay_run.ts";
import { isFinished, nextEdges, type Run } from "../model/run.ts";
import type { Shuttle } from "../shuttle.ts";

/** What the log itself can tell the validator: the definitions, and which keys have been rotated out. */
export function logContext(log: Log): Required<Pick<ReplayContext, "versionsOf" | "keysOf">> {
  const rotations = readRotations(log);
  return {
    versionsOf: (name, digest) => log.versions.candidates(name, digest),
    keysOf({ agent }, seq): string[] | undefined {
      const key = rotatedKey(rotations.get(agent), seq);
      return key === undefined ? undefined : [key];
    },
  };
}

/**
 * Replays one run of a log that has been refreshed, or gives `undefined` when there is none.
 * Seals that were checked before, in a log that nobody has edited since, are not checked again.
 */
export async function loadRun(
  log: Log,
  id: string,
  context: ReplayContext = logContext(log),
): Promise<Run | undefined> {
  type Row = { records: number; head: string | null; checked: number };
  const row = log.index.get<Row>("SELECT records, head, checked FROM runs WHERE id = ?", id);
  if (row === undefined) return undefined;
  const remembered = row.head === null
    ? undefined
    : { records: row.records, head: row.head, checked: row.checked === 1 };
  const run = await replayRun(id, log.entriesOf(id), { remembered, ...context });
  if (run.damage !== undefined && run.damage.seq === undefined) {
    run.damage.reason += `; restore the log, or delete ${INDEX_FILE} to accept it as it is`;
  }
  return run;
}

/**
 * The same, for a run that must exist.
 * @throws {Failure} `not_found` when it does not.
 */
export async function requireRun(log: Log, id: string): Promise<Run> {
  const run = await loadRun(log, id);
  if (run === undefined) throw new Failure("not_found", `unknown run '${id}'`);
  return run;
}

/**
 * Reads a run as it stands now. A damaged one is returned, with its `damage`.
 * @throws {Failure} `not_found` when there is no such run.
 */
export async function readRun({ log }: Shuttle, id: string): Promise<Run> {
  await log.refresh();
  return await requireRun(log, id);
}

/** Notes in the index how far a run has come, and sums it up for listings. The caller holds the lock. */
export function rememberRun({ index }: Log, run: Run): void {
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
    Number(nextEdges(run).some((edge) => edge.seed ?? edge.after)),
    run.damage === undefined ? null : JSON.stringify(run.damage),
    run.id,
  );
  if (run.damage !== undefined) return;
  index.run("UPDATE runs SET records = ?, head = ?, checked = 1 WHERE id = ?", run.records, run.head, run.id);
}

import { Failure } from "../../host/failure.ts";
import { readRotations, rotatedKey } from "../keys/rotations.ts";
import { INDEX_FILE } from "../log/file/log_index.ts";
import { candidateVersions, type RunLog, type StoredRun } from "../log/run_log.ts";
import { type ReplayContext, replayRun } from "../model/replay_run.ts";
import type { Run } from "../model/run.ts";
import type { Shuttle } from "../shuttle.ts";

/** Returns what the log itself supplies to the validator: the definitions, and the keys that rotations put in force. */
export function logContext(log: RunLog): Required<Pick<ReplayContext, "versionsOf" | "keysOf">> {
  const rotations = readRotations(log);
  return {
    versionsOf: (name, digest) => candidateVersions(log, name, digest),
    keysOf({ agent }, seq): string[] | undefined {
      const key = rotatedKey(rotations.get(agent), seq);
      return key === undefined ? undefined : [key];
    },
  };
}

/**
 * Replays one run of a refreshed log, or returns `undefined` if there is none. Seals that were checked before are not
 * checked again, unless the log has been edited since.
 */
export async function loadRun(
  log: RunLog,
  id: string,
  context: ReplayContext = logContext(log),
): Promise<Run | undefined> {
  const stored = await log.findRun(id);
  return stored && await replayStored(id, stored, context);
}

/** Replays a run whose records have been fetched. */
export async function replayStored(
  id: string,
  { entries, remembered }: StoredRun,
  context: ReplayContext,
): Promise<Run> {
  const run = await replayRun(id, entries, { remembered, ...context });
  if (run.damage !== undefined && run.damage.seq === undefined) {
    run.damage.reason += `; restore the log, or delete ${INDEX_FILE} to accept it as it is`;
  }
  return run;
}

/**
 * As {@link loadRun}, for a run that must exist.
 * @throws {Failure} `not_found` when it does not.
 */
export async function requireRun(log: RunLog, id: string): Promise<Run> {
  const run = await loadRun(log, id);
  if (run === undefined) throw new Failure("not_found", `unknown run '${id}'`);
  return run;
}

/**
 * Refreshes the log and reads a run. A damaged run is returned, with its `damage`.
 * @throws {Failure} `not_found` when there is no such run.
 */
export async function readRun({ log }: Shuttle, id: string): Promise<Run> {
  await log.refresh();
  return await requireRun(log, id);
}

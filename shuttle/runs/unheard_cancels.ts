// A cancel that its gate did not hear of is noted in the key directory, where putting an older log back cannot undo it.
import { parentOf } from "../../host/paths.ts";
import { makePrivateDir, touchPrivate } from "../../host/private_files.ts";
import { sha256Hex } from "../../seal/sha256.ts";
import { readUnlessDenied } from "../keys/operator.ts";
import { isWriteDenied } from "../log/log_lock.ts";
import type { Run } from "../model/run.ts";

const notePath = (keyDir: string, { startHash = "" }: Run): string =>
  `${keyDir}/heddle/cancelled/${sha256Hex(startHash)}`;

/** Notes a run's cancel, if the key directory can be written. */
export function noteUnheardCancel(keyDir: string, run: Run): void {
  try {
    makePrivateDir(parentOf(notePath(keyDir, run)));
    touchPrivate(notePath(keyDir, run));
  } catch (error) {
    if (!isWriteDenied(error)) throw error;
  }
}

/** Whether a run was cancelled on this machine, though its log no longer says so. */
export function lostItsCancel(keyDir: string, run: Run): boolean {
  return run.cancelled === undefined && readUnlessDenied(notePath(keyDir, run)) !== undefined;
}

// A cancel that could not be reported to its gate is recorded in the key directory, where restoring an older log cannot
// undo it.
import { makePrivateDir, touchPrivate } from "../../host/private_files.ts";
import { unlessDenied } from "../keys/operator.ts";
import { isWriteDenied } from "../log/file/log_lock.ts";
import type { Run } from "../model/run.ts";

const HASH_PREFIX = "sha256:";

const notesDir = (keyDir: string): string => `${keyDir}/heddle/cancelled`;

/** Records a run's cancel, if the key directory can be written. */
export function noteUnheardCancel(keyDir: string, { startHash }: Run): void {
  if (startHash === undefined) return;
  try {
    makePrivateDir(notesDir(keyDir));
    touchPrivate(`${notesDir(keyDir)}/${startHash.slice(HASH_PREFIX.length)}`);
  } catch (error) {
    if (!isWriteDenied(error)) throw error;
  }
}

/** Returns the start hashes of the runs whose cancels were recorded. */
export function unheardCancels(keyDir: string): Set<string> {
  return new Set(unlessDenied(() => Array.from(Deno.readDirSync(notesDir(keyDir)), ({ name }) => HASH_PREFIX + name)));
}

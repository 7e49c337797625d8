// A cancel that its gate did not hear of is noted in the key directory, where putting an older log back cannot undo it.
import { makePrivateDir, touchPrivate } from "../../host/private_files.ts";
import { unlessDenied } from "../keys/operator.ts";
import { isWriteDenied } from "../log/file/log_lock.ts";
import type { Run } from "../model/run.ts";

const HASH_PREFIX = "sha256:";

const notesDir = (keyDir: string): string => `${keyDir}/heddle/cancelled`;

/** Notes a run's cancel, if the key directory can be written. */
export function noteUnheardCancel(keyDir: string, { startHash }: Run): void {
  if (startHash === undefined) return;
  try {
    makePrivateDir(notesDir(keyDir));
    touchPrivate(`${notesDir(keyDir)}/${startHash.slice(HASH_PREFIX.length)}`);
  } catch (error) {
    if (!isWriteDenied(error)) throw error;
  }
}

/** The hashes of the starts of the runs that were noted. */
export function unheardCancels(keyDir: string): Set<string> {
  return new Set(unlessDenied(() => Array.from(Deno.readDirSync(notesDir(keyDir)), ({ name }) => HASH_PREFIX + name)));
}

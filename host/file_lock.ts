import { openPrivate } from "./private_files.ts";

/** Waits for the exclusive flock(2) of a lock file. Disposing of the result, or the end of the process, frees it. */
export async function lockFile(path: string): Promise<Disposable> {
  const file = openPrivate(path, { write: true });
  try {
    if (!file.tryLockSync(true)) await file.lock(true);
    return held(file);
  } catch (error) {
    file.close();
    throw error;
  }
}

/** As {@link lockFile}, but returns `undefined` at once if the lock is held. */
export function tryLockFile(path: string): Disposable | undefined {
  const file = openPrivate(path, { write: true });
  if (file.tryLockSync(true)) return held(file);
  file.close();
  return undefined;
}

/**
 * Returns a handle that unlocks and closes the file. Closing is not enough: a child that is being started shares the
 * lock until it runs its own program.
 */
function held(file: Deno.FsFile): Disposable {
  return {
    [Symbol.dispose](): void {
      using closing = file;
      closing.unlockSync();
    },
  };
}

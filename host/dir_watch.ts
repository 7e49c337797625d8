import { unlessMissing } from "./failure.ts";
import { parentOf } from "./paths.ts";

/**
 * The resolution of modification times, on a file system that stores fractions of a second and on one that does not.
 */
const FINE_TICK_MS = 50;
const COARSE_TICK_MS = 2000;

/**
 * Detects that a file has not been replaced by checking its directory instead of the file. Calling `stat` on a file
 * that is being written makes Linux store a fresh time with each write, which adds a third to the cost of a synced
 * commit.
 */
export class DirWatch {
  readonly #dir: string;
  #settled: { inode: number | null; changedMs: number } | undefined;

  constructor(filePath: string) {
    this.#dir = parentOf(filePath);
  }

  /** Returns `isSame()`. It skips the call if the directory is unchanged since `isSame` last returned true. */
  confirm(isSame: () => boolean): boolean {
    const nowMs = Date.now();
    const info = unlessMissing(() => Deno.statSync(this.#dir));
    const changedMs = info?.mtime?.getTime();
    if (info === undefined || changedMs === undefined) return isSame();
    if (this.#settled?.inode === info.ino && this.#settled.changedMs === changedMs) return true;
    const same = isSame();
    // Cache the result only once the tick has passed. Until then, another change could leave the directory's time the
    // same.
    const tickPassed = nowMs - changedMs > (changedMs % 1000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS);
    this.#settled = same && tickPassed ? { inode: info.ino, changedMs } : undefined;
    return same;
  }
}

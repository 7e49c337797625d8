import { unlessMissing } from "./failure.ts";
import { parentOf } from "./paths.ts";

/** How long a file system may go on giving the same time to changes: one that keeps fractions, and one that does not. */
const FINE_TICK_MS = 50;
const COARSE_TICK_MS = 2000;

/**
 * Tells from a file's directory alone that the file is still the one at its path. Asking about a file that is being
 * written makes Linux store a fresh time with each write, which adds a third to the cost of a synced commit.
 */
export class DirWatch {
  readonly #dir: string;
  #settled: { inode: number | null; changedMs: number } | undefined;

  constructor(filePath: string) {
    this.#dir = parentOf(filePath);
  }

  /** Gives what `isSame` says, without asking it while the directory is as it was when it last said yes. */
  confirm(isSame: () => boolean): boolean {
    const nowMs = Date.now();
    const info = unlessMissing(() => Deno.statSync(this.#dir));
    const changedMs = info?.mtime?.getTime();
    if (info === undefined || changedMs === undefined) return isSame();
    if (this.#settled?.inode === info.ino && this.#settled.changedMs === changedMs) return true;
    const same = isSame();
    // Until its tick has passed, a further change could leave the directory's time as it is.
    const tickPassed = nowMs - changedMs > (changedMs % 1000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS);
    this.#settled = same && tickPassed ? { inode: info.ino, changedMs } : undefined;
    return same;
  }
}

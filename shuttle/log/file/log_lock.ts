import { sleep } from "../../../host/clock.ts";
import { Failure, unlessMissing } from "../../../host/failure.ts";
import { tryLockFile } from "../../../host/file_lock.ts";
import { INDEX_FILE } from "./log_index.ts";

/** How long the lock's holder may write nothing before a waiter gives up. */
export const LOCK_TIMEOUT_MS = 30_000;

const MAX_POLL_MS = 10;
/** A long import or index rebuild writes to one of these as it goes. */
const WORK_FILES = ["runs.jsonl", "runs.jsonl.draft", `${INDEX_FILE}-wal`];

/** Whether a write failed because this user may not write there, or the file system is read-only. */
export function isWriteDenied(error: unknown): boolean {
  return error instanceof Deno.errors.PermissionDenied || /read-only/i.test(String(error));
}

/**
 * The lock of one state directory. It keeps waiting while the holder makes progress, and times out if the holder is
 * suspended.
 */
export class LogLock {
  readonly #dir: string;
  readonly #timeoutMs: number;
  #lastWork = { stamp: "", atMs: 0 };

  constructor(dir: string, timeoutMs: number = LOCK_TIMEOUT_MS) {
    this.#dir = dir;
    this.#timeoutMs = timeoutMs;
  }

  /**
   * Takes the lock. Time since `askedAtMs` counts as waiting, so callers queued in one process time out together.
   * @throws {Failure} `log_unwritable` at the timeout.
   */
  async take(askedAtMs: number): Promise<Disposable> {
    const path = `${this.#dir}/runs.lock`;
    for (let pollMs = 1;; pollMs = Math.min(pollMs * 2, MAX_POLL_MS)) {
      const lock = tryLockFile(path);
      if (lock !== undefined) return lock;
      const stamp = this.#workStamp();
      if (stamp !== this.#lastWork.stamp) this.#lastWork = { stamp, atMs: performance.now() };
      if (performance.now() - Math.max(askedAtMs, this.#lastWork.atMs) > this.#timeoutMs) {
        throw new Failure(
          "log_unwritable",
          `another process holds ${path} and has written nothing for ${this.#timeoutMs / 1000} s, so nothing was ` +
            "recorded. It may be suspended: find it with `lsof` on that file, then resume or end it",
        );
      }
      await sleep(pollMs);
    }
  }

  #workStamp(): string {
    return WORK_FILES.map((name) => unlessMissing(() => Deno.statSync(`${this.#dir}/${name}`)))
      .map((info) => `${info?.size} ${info?.mtime?.getTime()}`).join();
  }
}

import { DirWatch } from "../../../host/dir_watch.ts";
import { Failure, unlessMissing } from "../../../host/failure.ts";
import { openPrivate, writeAll } from "../../../host/private_files.ts";
import type { Head } from "../../model/record.ts";

/** How long a writer waits for another before it gives up. */
export const LOCK_TIMEOUT_MS = 5000;
const MIRRORED_BYTES = 96;

/**
 * The lock that writers to one SQLite store take in turn. SQLite's own lock is not enough: its waiters poll, so a busy
 * sidecar could starve a `kill`; waiting for it blocks the event loop; and it does not cover the JSONL file.
 */
export class WriteLock {
  readonly #path: string;
  readonly #dir: DirWatch;
  #file: Deno.FsFile;
  #inode: number | null;
  /** The wait in progress. A wait cannot be cancelled, so after a timeout the next caller reuses it. */
  #waiting: Promise<void> | undefined;
  #wanted = false;

  constructor(path: string) {
    this.#path = path;
    this.#dir = new DirWatch(path);
    this.#file = openPrivate(path, { read: true, write: true });
    this.#inode = this.#file.statSync().ino;
  }

  /**
   * Runs `work` while no other process can.
   * @throws {Failure} `store_unavailable` when the lock does not come in time.
   */
  async withLock<T>(work: () => T | Promise<T>): Promise<T> {
    if (this.#waiting === undefined) this.#reopenIfReplaced();
    if (this.#waiting !== undefined || !this.#file.tryLockSync(true)) await this.#wait();
    try {
      return await work();
    } finally {
      this.#file.unlockSync();
    }
  }

  /** The last record that was copied to the JSONL file, if that is known. The caller holds the lock. */
  readMirrored(): Head | undefined {
    const bytes = new Uint8Array(MIRRORED_BYTES);
    this.#file.seekSync(0, Deno.SeekMode.Start);
    this.#file.readSync(bytes);
    const [, seq, cid] = /^(\d+) (\S+) /.exec(new TextDecoder().decode(bytes)) ?? [];
    return cid === undefined ? undefined : { seq: Number(seq), cid };
  }

  /**
   * Stores the last copied record in the lock file, which every writer has open anyway. If it is lost, a new JSONL file
   * just starts from an earlier record.
   */
  writeMirrored({ seq, cid }: Head): void {
    this.#file.seekSync(0, Deno.SeekMode.Start);
    writeAll(this.#file, `${seq} ${cid}`.padEnd(MIRRORED_BYTES));
  }

  close(): void {
    this.#file.close();
  }

  /**
   * Reopens the lock file if it was deleted or replaced. People delete lock files that look stale, and a lock on a
   * deleted file excludes nobody.
   */
  #reopenIfReplaced(): void {
    if (this.#dir.confirm(() => unlessMissing(() => Deno.statSync(this.#path))?.ino === this.#inode)) return;
    const file = openPrivate(this.#path, { read: true, write: true });
    this.#file.close();
    [this.#file, this.#inode] = [file, file.statSync().ino];
  }

  async #wait(): Promise<void> {
    this.#wanted = true;
    this.#waiting ??= this.#file.lock(true).then(() => {
      if (!this.#wanted) this.#file.unlockSync();
    }).finally(() => this.#waiting = undefined);
    const timeout = Promise.withResolvers<never>();
    const timer = setTimeout(() => {
      this.#wanted = false;
      const message = `another process has held '${this.#path}' for ${LOCK_TIMEOUT_MS / 1000} s; is it stopped?`;
      timeout.reject(new Failure("store_unavailable", message));
    }, LOCK_TIMEOUT_MS);
    await Promise.race([this.#waiting, timeout.promise]).finally(() => clearTimeout(timer));
  }
}

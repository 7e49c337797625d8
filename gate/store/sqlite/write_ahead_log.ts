// Erased text stays in the write-ahead log, and in the database's old pages, until the log is emptied. A reader such as
// a backup can delay that until after the erasing process has exited, so a marker file tells the next process to do it.
import type { DatabaseSync } from "node:sqlite";
import { touchPrivate } from "../../../host/private_files.ts";

/** Moves the log into the database and truncates it. Returns whether that succeeded. */
export function emptyLog(db: DatabaseSync): boolean {
  try {
    return db.prepare("PRAGMA wal_checkpoint(TRUNCATE)").get()?.busy === 0;
  } catch {
    return false;
  }
}

/** Whether a store's files may still contain text that was erased, because a reader kept its log from being emptied. */
export function hasErasedText(dbPath: string): boolean {
  return attempt(() => Deno.statSync(`${dbPath}.erasing`));
}

/** Tracks, in a marker file, whether a store's write-ahead log may contain erased text. */
export class ErasureMarker {
  readonly #path: string;
  #isPending = false;

  constructor(dbPath: string) {
    this.#path = `${dbPath}.erasing`;
  }

  /** Notes an erasure that is about to be committed. The caller holds the write lock. */
  add(): void {
    this.#isPending = true;
    // A kill erases reviews, and must not fail because this file cannot be created.
    attempt(() => touchPrivate(this.#path));
  }

  /** Picks up a marker file that another process has left. */
  refresh(): void {
    this.#isPending ||= attempt(() => Deno.statSync(this.#path));
  }

  /**
   * Empties the log if an erasure is pending. It removes the marker file only with the write lock, since another
   * process could otherwise be adding one.
   */
  settle(db: DatabaseSync, { isLocked }: { isLocked: boolean }): void {
    if (!this.#isPending || !emptyLog(db)) return;
    this.#isPending = false;
    if (isLocked) attempt(() => Deno.removeSync(this.#path));
  }
}

function attempt(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}

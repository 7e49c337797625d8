// Erased text stays in the write-ahead log, and in the database's old pages, until the log is emptied. A reader such as
// a backup holds that up, perhaps until the process that erased has gone. So a note is left for whoever comes next.
import type { DatabaseSync } from "node:sqlite";
import { touchPrivate } from "../../../host/private_files.ts";

/** Moves the log into the database and truncates it. Tells whether it could. */
export function emptyLog(db: DatabaseSync): boolean {
  try {
    return db.prepare("PRAGMA wal_checkpoint(TRUNCATE)").get()?.busy === 0;
  } catch {
    return false;
  }
}

/** Whether a store's files may still hold text that was erased, because a reader kept its log from being emptied. */
export function hasErasedText(dbPath: string): boolean {
  return attempt(() => Deno.statSync(`${dbPath}.erasing`));
}

/** Whether one store's log may hold erased text. */
export class ErasureNote {
  readonly #path: string;
  #isOwed = false;

  constructor(dbPath: string) {
    this.#path = `${dbPath}.erasing`;
  }

  /** Notes an erasure that is about to be committed. The caller holds the write lock. */
  add(): void {
    this.#isOwed = true;
    // A kill erases reviews, and must not fail for want of this file.
    attempt(() => touchPrivate(this.#path));
  }

  /** Takes over a note that another process has left. */
  refresh(): void {
    this.#isOwed ||= attempt(() => Deno.statSync(this.#path));
  }

  /** Empties the log if that is owed. Only a holder of the write lock can know that no new note is being added. */
  settle(db: DatabaseSync, { isLocked }: { isLocked: boolean }): void {
    if (!this.#isOwed || !emptyLog(db)) return;
    this.#isOwed = false;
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

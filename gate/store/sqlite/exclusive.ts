import { DatabaseSync } from "node:sqlite";
import { type Clock, isoSecond } from "../../../host/clock.ts";
import { Failure } from "../../../host/failure.ts";
import { parentOf } from "../../../host/paths.ts";
import { createPrivate, syncDir } from "../../../host/private_files.ts";
import { isBusy } from "../../../host/sqlite.ts";

/**
 * Runs `work` while no other process has the database open, or can open it.
 * @throws {Failure} `store_unavailable` when one has.
 */
export function alone<T>(db: DatabaseSync, purpose: string, work: () => T): T {
  try {
    // Leaving WAL mode needs every other connection closed, and exclusive locking then keeps new ones out.
    db.exec("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE; PRAGMA locking_mode = EXCLUSIVE");
    db.exec("BEGIN EXCLUSIVE; COMMIT");
  } catch (error) {
    if (!isBusy(error)) throw error;
    throw new Failure("store_unavailable", `cannot ${purpose} while another process has it open; stop that first`);
  }
  try {
    return work();
  } finally {
    db.exec("PRAGMA locking_mode = NORMAL; PRAGMA journal_mode = WAL");
  }
}

/**
 * Writes a consistent, synced 0600 copy of a database, on which the statements `trim` are run first.
 * @throws {Deno.errors.AlreadyExists} when `path` is taken.
 */
export function copyDatabase(db: DatabaseSync, path: string, trim?: string): void {
  const draft = `${path}.${crypto.randomUUID()}.tmp`;
  using file = createPrivate(draft);
  try {
    db.prepare("VACUUM INTO ?").run(draft);
    if (trim !== undefined) {
      using copy = new DatabaseSync(draft);
      copy.exec(trim);
    }
    file.syncSync();
    Deno.linkSync(draft, path);
  } finally {
    Deno.removeSync(draft);
  }
  syncDir(parentOf(path));
}

/** The time and process id that make the name of a kept copy unique. */
export function copyTag(clock: Clock): string {
  return `${isoSecond(clock()).replace(/\D/g, "")}-${Deno.pid}`;
}

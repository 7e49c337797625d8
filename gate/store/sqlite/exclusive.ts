import { DatabaseSync } from "node:sqlite";
import { type Clock, isoSecond } from "../../../host/clock.ts";
import { Failure } from "../../../host/failure.ts";
import { parentOf } from "../../../host/paths.ts";
import { createPrivate, syncDir } from "../../../host/private_files.ts";
import { isBusy } from "../../../host/sqlite.ts";
import { LOCK_TIMEOUT_MS } from "./write_lock.ts";

/**
 * Runs `work` while no other process has the database open, or can open it.
 * @throws {Failure} `store_unavailable` when another process has it open.
 */
export function withExclusiveAccess<T>(db: DatabaseSync, purpose: string, work: () => T): T {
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
 * Writes a consistent, synced 0600 copy of a database. `leaveOut` maps a table's name to an SQL condition for rows to
 * omit. Those rows are never written, so even an interrupted copy contains none of them.
 * @throws {Deno.errors.AlreadyExists} when `path` is taken.
 */
export function copyDatabase(db: DatabaseSync, path: string, leaveOut?: Readonly<Record<string, string>>): void {
  const draft = `${path}.${crypto.randomUUID()}.tmp`;
  using file = createPrivate(draft);
  try {
    // Without this, the copy's inner pages would keep copies of journal entries, which nothing could erase.
    db.exec("PRAGMA secure_delete = ON");
    if (leaveOut === undefined) db.prepare("VACUUM INTO ?").run(draft);
    else copyRows(db, draft, leaveOut);
    file.syncSync();
    Deno.linkSync(draft, path);
  } finally {
    Deno.removeSync(draft);
  }
  syncDir(parentOf(path));
}

function copyRows(db: DatabaseSync, draft: string, leaveOut: Readonly<Record<string, string>>): void {
  using copy = new DatabaseSync(draft, { timeout: LOCK_TIMEOUT_MS });
  const pragma = (name: string): string => `PRAGMA ${name} = ${db.prepare(`PRAGMA ${name}`).get()?.[name]}`;
  copy.exec(`${pragma("page_size")}; ${pragma("auto_vacuum")}; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF`);
  copy.exec("PRAGMA secure_delete = ON");
  copy.prepare("ATTACH ? AS source").run(db.location());
  copy.exec("BEGIN");
  const schema =
    "SELECT type, name, sql FROM source.sqlite_schema WHERE name NOT GLOB 'sqlite_*' ORDER BY type <> 'table'";
  for (const { type, name, sql } of copy.prepare(schema).all()) {
    copy.exec(String(sql));
    if (type !== "table") continue;
    const unwanted = leaveOut[String(name)];
    copy.exec(`INSERT INTO main."${name}" SELECT * FROM source."${name}" ${unwanted ? `WHERE NOT (${unwanted})` : ""}`);
  }
  copy.exec(`PRAGMA user_version = ${copy.prepare("PRAGMA source.user_version").get()?.user_version}; COMMIT`);
}

/** The time and process id that make the name of a kept copy unique. */
export function copyTag(clock: Clock): string {
  return `${isoSecond(clock()).replace(/\D/g, "")}-${Deno.pid}`;
}

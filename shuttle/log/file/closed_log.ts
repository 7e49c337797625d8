// Marks a host's own log as closed once the host has switched to the shared one. The file is kept, read-only.
//
// | Beside the log      | Meaning                           | The host uses  |
// |---------------------|-----------------------------------|----------------|
// | Neither             | It is in use                      | This log       |
// | `runs.jsonl.moving` | A move began, and may be complete | This, to read  |
// | `runs.jsonl.closed` | It was moved, or closed           | The shared log |
import { Failure, unlessMissing } from "../../../host/failure.ts";
import { syncDir, writePrivate } from "../../../host/private_files.ts";

const logPath = (dir: string): string => `${dir}/runs.jsonl`;
const readMark = (dir: string, mark: "moving" | "closed"): string | undefined =>
  unlessMissing(() => Deno.readTextFileSync(`${logPath(dir)}.${mark}`).trim());

/** Whether a directory has a log, in use or not. */
export function hasLog(dir: string): boolean {
  return unlessMissing(() => Deno.statSync(logPath(dir))) !== undefined;
}

/** Returns why a directory's log was closed, such as `moved to postgres://db/fleet`, or `undefined` if it is in use. */
export function fateOf(dir: string): string | undefined {
  return readMark(dir, "closed");
}

/** Whether a directory has a log that is still in use. */
export function hasOpenLog(dir: string): boolean {
  return hasLog(dir) && fateOf(dir) === undefined;
}

/**
 * Checks that a log can still be written to. The caller holds its lock.
 * @throws {Failure} `log_unwritable` when it is closed or is being moved.
 */
export function refuseClosedLog(dir: string): void {
  const fate = fateOf(dir);
  if (fate === undefined && readMark(dir, "moving") === undefined) return;
  const what = fate === undefined
    ? "is being moved to the shared store; run `heddle move-log` again to finish that"
    : `was ${fate}, and takes no more records; set HEDDLE_STORE, and restart this process if it was running then`;
  throw new Failure("log_unwritable", `${logPath(dir)} ${what}`);
}

/** Blocks writes to a log, or with `false` allows them again. The caller holds its lock. */
export function markMoving(dir: string, isMoving: boolean): void {
  const path = `${logPath(dir)}.moving`;
  if (isMoving) writePrivate(path, "", { replace: true });
  else unlessMissing(() => Deno.removeSync(path));
  syncDir(dir);
}

/** Takes a log out of use for good. The caller holds its lock. */
export function markClosed(dir: string, fate: string): void {
  writePrivate(`${logPath(dir)}.closed`, `${fate}\n`, { replace: true });
  markMoving(dir, false);
  // The new time makes running gates check the log again, and the mode stops programs that ignore the `.closed` file.
  Deno.utimeSync(logPath(dir), new Date(), new Date());
  Deno.chmodSync(logPath(dir), 0o400);
}

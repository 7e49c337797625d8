// What this state directory knows to be frozen, kept as files so that `start` needs neither a graph nor a database:
// frozen/MONTH/ holds one file for each destination where that window is frozen.
import { Failure, unlessMissing } from "../../host/failure.ts";
import { makePrivateDir, writePrivate } from "../../host/private_files.ts";

function namesIn(dir: string): string[] {
  return unlessMissing(() => Array.from(Deno.readDirSync(dir), (entry) => entry.name)) ?? [];
}

/**
 * Lets a run start in `month`. Call it under the log's lock, which a freeze takes after it has marked the month.
 * @throws {Failure} `window_frozen` when that window is known to be frozen.
 */
export function refuseFrozenWindow(stateDir: string, month: string): void {
  const mark = namesIn(`${stateDir}/frozen/${month}`).find((name) => !name.endsWith(".tmp"));
  if (mark === undefined) return;
  throw new Failure(
    "window_frozen",
    `window ${month} is frozen, so no run can start in it. ` +
      `Start the run in another month, or first run: thaw-window ${month} --to ${decodeURIComponent(mark)}`,
  );
}

/** Records all the months that are frozen at one destination. */
export function rememberFrozen(stateDir: string, destination: string, months: readonly string[]): void {
  const mark = encodeURIComponent(destination);
  for (const month of new Set([...namesIn(`${stateDir}/frozen`), ...months])) {
    const dir = `${stateDir}/frozen/${month}`;
    if (namesIn(dir).includes(mark) === months.includes(month)) continue;
    makePrivateDir(dir);
    if (months.includes(month)) writePrivate(`${dir}/${mark}`, "", { replace: true });
    else Deno.removeSync(`${dir}/${mark}`);
  }
}

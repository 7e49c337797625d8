// Records which windows are frozen, as files, so that `start` needs neither a graph nor a database. frozen/MONTH/
// contains one file for each destination where that window is frozen. With a shared log, only the embedded graph uses
// these files, and servers are listed in a note that every host reads.
import { Failure } from "../../host/failure.ts";
import { makePrivateDir, namesIn, writePrivate } from "../../host/private_files.ts";
import { FROZEN_NOTE } from "../log/run_log.ts";
import type { Shuttle } from "../shuttle.ts";

/** The name of the graph in the state directory. Any other destination is a URL. */
export const EMBEDDED = "embedded";

type Engine = Pick<Shuttle, "log" | "settings">;

/** The frozen months of each server. */
type Frozen = Record<string, readonly string[]>;

function marksOf(stateDir: string, month: string): string[] {
  return namesIn(`${stateDir}/frozen/${month}`).filter((name) => !name.endsWith(".tmp")).map(decodeURIComponent);
}

/**
 * Checks that a run may start in `month`. Call it under the log's lock, which a freeze takes after marking the month.
 * @throws {Failure} `window_frozen` when that window is known to be frozen.
 */
export function refuseFrozenWindow({ log: { shared }, settings }: Engine, month: string): void {
  const servers = Object.entries<Frozen[string]>(JSON.parse(shared?.frozen() ?? "{}"));
  const mark = marksOf(settings.stateDir, month).find((destination) => !shared || destination === EMBEDDED) ??
    servers.find(([, months]) => months.includes(month))?.[0];
  if (mark === undefined) return;
  throw new Failure(
    "window_frozen",
    `window ${month} is frozen, so no run can start in it. ` +
      `Start the run in another month, or first run: thaw-window ${month} --to ${mark}`,
  );
}

/** Records all the months that are frozen at one destination. */
export async function rememberFrozen(engine: Engine, destination: string, months: readonly string[]): Promise<void> {
  const { log, settings: { stateDir } } = engine;
  if (log.shared && destination !== EMBEDDED) {
    const frozen: Frozen = JSON.parse(await log.readNote(FROZEN_NOTE) ?? "{}");
    return await log.writeNote(FROZEN_NOTE, JSON.stringify({ ...frozen, [destination]: months }));
  }
  const mark = encodeURIComponent(destination);
  for (const month of new Set([...namesIn(`${stateDir}/frozen`), ...months])) {
    const dir = `${stateDir}/frozen/${month}`;
    if (namesIn(dir).includes(mark) === months.includes(month)) continue;
    makePrivateDir(dir);
    if (months.includes(month)) writePrivate(`${dir}/${mark}`, "", { replace: true });
    else Deno.removeSync(`${dir}/${mark}`);
  }
}

/** Returns the note that copies a state directory's frozen windows to a shared log. */
export function frozenNote(stateDir: string): string {
  const frozen: Frozen = {};
  for (const month of namesIn(`${stateDir}/frozen`)) {
    for (const mark of marksOf(stateDir, month)) if (mark !== EMBEDDED) frozen[mark] = [...frozen[mark] ?? [], month];
  }
  return JSON.stringify(frozen);
}

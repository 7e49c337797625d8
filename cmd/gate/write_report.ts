import { databaseFiles } from "../../gate/store/private_state.ts";
import type { GateSettings } from "../../gate/store/settings.ts";
import { Failure, messageOf, unlessMissing } from "../../host/failure.ts";
import { printLines } from "../../host/output.ts";
import { openPrivate, writeAll } from "../../host/private_files.ts";

/**
 * Writes a report, as lines or as one text, replacing the file at `path`.
 * @throws {Failure} `store_unavailable` when it cannot be written, or is the gate's own state.
 */
export async function writeReport(
  path: string,
  report: string | AsyncIterable<string>,
  { dbPath, eventsPath }: GateSettings,
): Promise<void> {
  const real = (file: string): string | undefined => unlessMissing(() => Deno.realPathSync(file));
  try {
    const state = [...databaseFiles(dbPath), eventsPath];
    if (state.map(real).includes(real(path) ?? path)) throw new Error("it is the gate's own state");
    using file = openPrivate(path, { write: true, truncate: true });
    if (typeof report === "string") writeAll(file, report);
    else await printLines(report, (text) => writeAll(file, text));
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure("store_unavailable", `cannot write '${path}': ${messageOf(error)}`);
  }
}

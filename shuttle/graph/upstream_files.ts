// The two files in which shuttle keeps its one export position and its quarantine. Heddle keeps both up to date, for
// programs that read them.
import { Failure, unlessMissing } from "../../host/failure.ts";
import { openPrivate, writeAll, writePrivate } from "../../host/private_files.ts";
import type { JsonObject } from "../../seal/json.ts";
import { parseLine } from "../log/scan_lines.ts";
import { encodeLine } from "../model/encode_line.ts";

/** Contains the number of records that shuttle has processed. */
export const WATERMARK_FILE = "export-watermark.json";
/** Contains a line for each refusal. Lines are never removed. */
export const QUARANTINE_FILE = "quarantine.jsonl";

/**
 * Reads the watermark; 0 when there is none.
 * @throws {Failure} `store_unavailable` when it is unreadable.
 */
export function readWatermark(stateDir: string): number {
  const path = `${stateDir}/${WATERMARK_FILE}`;
  const { exported } = parseLine(unlessMissing(() => Deno.readTextFileSync(path).trim()) ?? '{"exported": 0}');
  if (typeof exported === "number" && Number.isSafeInteger(exported) && exported >= 0) return exported;
  throw new Failure("store_unavailable", `${path} is unreadable. Delete it: sending a record again does no harm`);
}

/** Replaces the watermark. */
export function writeWatermark(stateDir: string, exported: number): void {
  writePrivate(`${stateDir}/${WATERMARK_FILE}`, encodeLine({ exported }), { replace: true });
}

/** Returns the lines that shuttle itself wrote to the quarantine. Unlike Heddle's, they name no destination. */
export function readUpstreamQuarantine(stateDir: string): JsonObject[] {
  const text = unlessMissing(() => Deno.readTextFileSync(`${stateDir}/${QUARANTINE_FILE}`)) ?? "";
  return text.split("\n").filter(Boolean).map(parseLine).filter((line) => line.to === undefined);
}

/** Appends a line to the quarantine, durably. */
export function appendQuarantine(stateDir: string, line: JsonObject): void {
  using file = openPrivate(`${stateDir}/${QUARANTINE_FILE}`, { append: true });
  writeAll(file, `${encodeLine(line)}\n`);
  file.syncDataSync();
}

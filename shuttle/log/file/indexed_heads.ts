import { DatabaseSync } from "node:sqlite";
import type { LogHead } from "../run_log.ts";
import { indexedEnd, lostHead } from "./catch_up.ts";
import { INDEX_FILE, wrapIndex } from "./log_index.ts";

/** Returns the heads that a state directory's index has recorded for its log, or none if the index cannot be read. */
export function indexedHeads(stateDir: string): LogHead[] {
  try {
    using index = wrapIndex(new DatabaseSync(`${stateDir}/${INDEX_FILE}`, { readOnly: true }));
    return [lostHead(index) ?? [], indexedEnd(index)].flat();
  } catch {
    return [];
  }
}

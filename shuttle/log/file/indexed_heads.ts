import { DatabaseSync } from "node:sqlite";
import type { LogHead } from "../run_log.ts";
import { indexedEnd, lostHead } from "./catch_up.ts";
import { INDEX_FILE, wrapIndex } from "./log_index.ts";

/** The places that a state directory's index has seen its log pass through. An index that cannot be read has none. */
export function indexedHeads(stateDir: string): LogHead[] {
  try {
    using index = wrapIndex(new DatabaseSync(`${stateDir}/${INDEX_FILE}`, { readOnly: true }));
    return [lostHead(index) ?? [], indexedEnd(index)].flat();
  } catch {
    return [];
  }
}

import { isObject, type JsonObject } from "../../seal/json.ts";
import { parseLine } from "../log/scan_lines.ts";
import { encodeLine } from "../model/encode_line.ts";
import type { Entry } from "../model/record.ts";

const positionOf = ({ seal }: JsonObject): unknown => isObject(seal) ? seal.position : undefined;

/**
 * Returns the seq of a run's first sealed record for which the graph's `lines` have a different record at the same
 * position in the run, or `Infinity` if there is none. It compares positions rather than seqs, since two copies of a
 * log may give one record different seqs.
 */
export function findFork(entries: Iterable<Entry>, lines: Iterable<string>): number {
  const there = Map.groupBy(Array.from(lines, parseLine), positionOf);
  there.delete(undefined);
  for (const { seq, record } of there.size > 0 ? entries : []) {
    const others = there.get(positionOf(record));
    if (others?.every((other) => encodeLine(other) !== encodeLine(record))) return seq;
  }
  return Infinity;
}

import { type Edge, parseLocalTime } from "../host/local_time.ts";
import type { Parameter } from "./flags.ts";

/** A time as a person types it, parsed to Unix seconds. A bare day means its start, or its end if `edge` says so. */
export function pastTime(brief: string, edge: Edge = "start"): Parameter<number> {
  const parse = (input: string): number => {
    const secs = parseLocalTime(input, Date.now(), edge);
    if (secs !== undefined) return secs;
    throw new Error("expected a time such as 2h, 7d, yesterday, 14:30, 2026-08-31 or '2026-08-31 14:30'");
  };
  return { placeholder: "TIME", brief, parse };
}

import { parseDurationSecs } from "../host/clock.ts";
import type { Parameter } from "./flags.ts";

/** An age such as `30d`, or a date, given as Unix seconds. */
export function pastTime(brief: string): Parameter<number> {
  const parse = (input: string): number => {
    const ageSecs = parseDurationSecs(input);
    const ms = ageSecs === undefined ? /^\d{4}-/.test(input) ? Date.parse(input) : NaN : Date.now() - ageSecs * 1000;
    if (Number.isNaN(ms)) throw new Error("expected an age such as 12h or 30d, or a date such as 2027-01-31");
    return Math.floor(ms / 1000);
  };
  return { placeholder: "TIME", brief, parse };
}

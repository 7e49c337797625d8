import { type Clock, isoSecond } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";

const TIME = /^(\d{4}-\d\d-(\d\d))(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[+-]\d\d:?\d\d)?)?$/i;

/**
 * Parses an ISO 8601 date or time, in UTC unless it has an offset. Returns `undefined` for other text, which old logs
 * can contain.
 */
export function parseTimeMs(at: string): number | undefined {
  const [, date, day, time = "00:00", zone = "Z"] = TIME.exec(at) ?? [];
  const timeMs = Date.parse(`${date}T${time}${zone.toUpperCase()}`);
  // Date.parse rolls 30 February over into March.
  const isRealDay = Number(day) <= 28 || new Date(`${date}`).getUTCDate() === Number(day);
  return Number.isNaN(timeMs) || !isRealDay ? undefined : timeMs;
}

/** Returns the window, `YYYY-MM`, that a time's text begins with. Any offset is ignored. */
export function windowOf(at: string): string | undefined {
  return /^\d{4}-(?:0[1-9]|1[0-2])/.exec(at)?.[0];
}

/**
 * Returns the time to record: `at` exactly as given, or now if it is absent or empty.
 * @throws {Failure} `bad_request` when it is not a time.
 */
export function recordTime(at: string | undefined, clock: Clock): string {
  if (!at) return isoSecond(clock());
  if (parseTimeMs(at) !== undefined) return at;
  throw new Failure("bad_request", `'${at}' is not a time; write it as 2026-08-31T23:59:00Z`);
}

// Times as a person reads and types them, in this machine's zone.
import { parseDurationSecs } from "./clock.ts";

const DATE =
  /^(?:(\d{4})-(\d\d)-(\d\d)|(today|yesterday))?(?:(?:^|[T ])(\d\d?):(\d\d)(?::(\d\d))?(?:\.\d+)? ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/**
 * Whether a time starts or ends a period. Given only a date, `before` ends the period at the start of that day, and
 * `end` at the end of that day.
 */
export type Edge = "start" | "before" | "end";

const two = (value: number): string => String(value).padStart(2, "0");

/** Formats Unix seconds as `YYYY-MM-DD HH:MM:SS`. */
export function localSecond(secs: number): string {
  const at = new Date(secs * 1000);
  if (Number.isNaN(at.getTime())) return "????-??-?? ??:??:??";
  const day = `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;
  return `${day} ${two(at.getHours())}:${two(at.getMinutes())}:${two(at.getSeconds())}`;
}

/**
 * Parses `2h`, `2h ago`, `now`, `today`, `yesterday`, a date, a time of day or both, as Unix seconds. A period that
 * ends `now` includes the current second. Returns `undefined` for anything else.
 */
export function parseLocalTime(input: string, nowMs: number, edge: Edge = "start"): number | undefined {
  const text = input.trim().toLowerCase();
  const agoSecs = text === "now" ? 0 : parseDurationSecs(text.replace(/ ago$/, ""));
  if (agoSecs !== undefined) return Math.floor(nowMs / 1000) - agoSecs + (text === "now" && edge !== "start" ? 1 : 0);
  const [found, year, month, day, word, hour, minute = "0", second = "0", zone] = DATE.exec(text) ?? [];
  if (!found || Number(hour ?? 0) > 23 || Number(minute) > 59 || Number(second) > 59) return undefined;
  const at = year === undefined ? new Date(nowMs) : new Date(Number(year), Number(month) - 1, Number(day));
  // Date rolls 30 February over into March.
  if (year !== undefined && at.getMonth() !== Number(month) - 1) return undefined;
  if (zone !== undefined) {
    const ms = Date.parse(
      `${year}-${month}-${day}T${two(Number(hour))}:${minute}:${two(Number(second))}${zone.toUpperCase()}`,
    );
    return Number.isNaN(ms) ? undefined : ms / 1000;
  }
  at.setDate(at.getDate() - (word === "yesterday" ? 1 : 0) + (hour === undefined && edge === "end" ? 1 : 0));
  return at.setHours(Number(hour ?? 0), Number(minute), Number(second), 0) / 1000;
}

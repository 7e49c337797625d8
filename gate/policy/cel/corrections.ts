// Corrections for the functions in which cel-js differs from CEL. Each runs after the library's own function, which has
// checked the types.
import { parseStrict } from "../../../seal/json.ts";
import { withMaps } from "./with_maps.ts";

/**
 * Takes a function's receiver and arguments. Returns the correct value, or undefined to keep the library's. Throws on
 * invalid input.
 */
type Correction = (values: never) => unknown;

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const RFC_3339 = /^\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;
const DURATION = /^[+-]?((\d+(\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h))+$/;
const WHITE_SPACE = /\p{White_Space}/u;

const DATE_PARTS: Record<string, (time: Temporal.ZonedDateTime) => number> = {
  getFullYear: (time) => time.year,
  getMonth: (time) => time.month - 1,
  getDate: (time) => time.day,
  getDayOfMonth: (time) => time.day - 1,
  getDayOfWeek: (time) => time.dayOfWeek % 7,
  getDayOfYear: (time) => time.dayOfYear - 1,
  getHours: (time) => time.hour,
  getMinutes: (time) => time.minute,
  getSeconds: (time) => time.second,
};

/** The corrections, by the name of the function. */
export const CORRECTIONS: ReadonlyMap<string, Correction> = new Map<string, Correction>([
  ["int", ([value]: [unknown]) => demand(typeof value !== "string" || /^[+-]?\d+$/.test(value))],
  ["uint", ([value]: [unknown]) => demand(typeof value === "string" ? /^\d+$/.test(value) : Number(value) >= 0)],
  // "NaN" is refused too: it is neither above nor below any limit.
  ["double", ([value]: [unknown]) => demand(typeof value !== "string" || isDouble(value))],
  ["string", ([value]: [unknown]) => value instanceof Uint8Array ? decode(value) : undefined],
  ["json", ([bytes]: [Uint8Array]) => withMaps(parseStrict(decode(bytes)))],
  ["duration", ([text]: [string]) => demand(DURATION.test(text))],
  ["timestamp", ([value]: [unknown]) => demand(typeof value !== "string" || isTimestamp(value))],
  ["lowerAscii", ([text]: [string]) => text.replace(/[ -~]+/g, (ascii) => ascii.toLowerCase())],
  ["upperAscii", ([text]: [string]) => text.replace(/[ -~]+/g, (ascii) => ascii.toUpperCase())],
  ["trim", ([text]: [string]) => trim(text)],
  ["split", split],
  [
    "indexOf",
    ([text, part, from = 0n]: [string, string, bigint?]) =>
      toCodePointIndex(text, text.indexOf(part, toUtf16Offset(text, from))),
  ],
  [
    "lastIndexOf",
    ([text, part, from]: [string, string, bigint?]) =>
      toCodePointIndex(text, text.lastIndexOf(part, toUtf16Offset(text, from))),
  ],
  [
    "substring",
    ([text, start, end]: [string, bigint, bigint?]) => text.slice(toUtf16Offset(text, start), toUtf16Offset(text, end)),
  ],
  // The library reads these through the machine's own time zone.
  ...Object.entries(DATE_PARTS).map(([name, partOf]): [string, Correction] => [
    name,
    ([time, zone = "UTC"]: [unknown, string?]) =>
      time instanceof Date ? BigInt(partOf(time.toTemporalInstant().toZonedDateTimeISO(zone))) : undefined,
  ]),
]);

function demand(condition: boolean): undefined {
  if (!condition) throw new RangeError();
}

function isDouble(text: string): boolean {
  return DECIMAL.test(text) ? Number.isFinite(Number(text)) : /^[+-]?inf(inity)?$/i.test(text);
}

/** Whether text is a valid RFC 3339 timestamp. JavaScript reads 30 February as a day in March. */
function isTimestamp(text: string): boolean {
  const day = text.slice(0, "YYYY-MM-DD".length);
  return RFC_3339.test(text) && new Date(day).toISOString().startsWith(day);
}

function decode(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
}

function trim(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && WHITE_SPACE.test(text.charAt(start))) start++;
  while (start < end && WHITE_SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

/** Corrects `split` for an empty separator, which must split between code points. */
function split([text, separator, limit = -1n]: [string, string, bigint?]): string[] | undefined {
  if (separator !== "" || limit === 0n) return undefined;
  const points = [...text];
  if (limit > 0n && points.length > limit) points.push(points.splice(Number(limit) - 1).join(""));
  return points;
}

/** Converts a code point index to a UTF-16 offset, or undefined to the text's end. Throws if it is out of range. */
function toUtf16Offset(text: string, points: bigint | undefined): number {
  if (points === undefined) return text.length;
  demand(points >= 0n);
  let at = 0;
  for (let left = Number(points); left > 0; left--) {
    demand(at < text.length);
    at += widthAt(text, at);
  }
  return at;
}

/** Converts a UTF-16 offset to a code point index. -1, for "not found", stays -1. */
function toCodePointIndex(text: string, units: number): bigint {
  let points = Math.min(units, 0);
  for (let at = 0; at < units; at += widthAt(text, at)) points++;
  return BigInt(points);
}

function widthAt(text: string, at: number): number {
  return (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
}

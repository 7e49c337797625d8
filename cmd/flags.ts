import { parseDurationSecs } from "../host/clock.ts";

/** A flag or a positional argument, which is parsed to a `T`. */
export interface Parameter<T> {
  readonly brief: string;
  /** The value's name in help, such as `FILE`. A switch has none. */
  readonly placeholder?: string;
  /** Parses the value, or throws an `Error` that says what is expected. */
  readonly parse: (input: string) => T;
  readonly optional?: boolean;
  /** Parsed when the parameter is absent. */
  readonly default?: string;
  /** Whether the flag may come without its value, which is then empty. */
  readonly inferEmpty?: boolean;
  /** Whether help and completion leave it out. */
  readonly hidden?: boolean;
}

/** Any text. */
export function text(placeholder: string, brief: string): Parameter<string> {
  return { placeholder, brief, parse: String };
}

/** A flag without a value. A script may also write `--flag=true` or `--flag=false`. */
export function toggle(brief: string): Parameter<boolean> {
  const parse = (input: string): boolean => {
    if (/^(true|yes|on|1)$/i.test(input)) return true;
    if (/^(false|no|off|0)$/i.test(input)) return false;
    throw new Error("expected true or false");
  };
  return { brief, parse };
}

/** A whole number within bounds. */
export function integer(brief: string, min = 0, max: number = Number.MAX_SAFE_INTEGER): Parameter<number> {
  const parse = (input: string): number => {
    if (/^-?\d+$/.test(input) && Number(input) >= min && Number(input) <= max) return Number(input);
    throw new Error(`expected a whole number${Number.isFinite(min) ? ` from ${min} to ${max}` : ""}`);
  };
  return { placeholder: "N", brief, parse };
}

/** A duration such as `90s` or `24h`, parsed to seconds. */
export function duration(brief: string): Parameter<number> {
  const parse = (input: string): number => {
    const secs = parseDurationSecs(input);
    if (secs === undefined) throw new Error("expected a duration such as 90s, 15m, 24h or 7d");
    return secs;
  };
  return { placeholder: "DURATION", brief, parse };
}

/** Lets a duration be `0` too. */
export function orZero(parameter: Parameter<number>): Parameter<number> {
  return { ...parameter, parse: (input) => /^0s?$/.test(input) ? 0 : parameter.parse(input) };
}

/** One of a few words. */
export function choice<const T extends string>(words: readonly T[], brief: string): Parameter<T> {
  const parse = (input: string): T => {
    const word = words.find((known) => known === input);
    if (word === undefined) throw new Error(`expected one of ${words.join(", ")}`);
    return word;
  };
  return { placeholder: words.join("|"), brief, parse };
}

/** A comma-separated list. Items are trimmed and blanks dropped, so `''` is the empty list. */
export function list(brief: string): Parameter<string[]> {
  return { placeholder: "A,B", brief, parse: (input) => input.split(",").map((item) => item.trim()).filter(Boolean) };
}

/** Lets a parameter be left out. */
export function optional<T>(parameter: Parameter<T>): Parameter<T | undefined> {
  return { ...parameter, optional: true };
}

/** Sets the value that a parameter has when it is left out. */
export function withDefault<T>(parameter: Parameter<T>, input: string): Parameter<T> {
  return { ...parameter, default: input };
}

/**
 * Hides a flag from help. It is for flags that DeadBolt or shuttle accept on every command, even where they do little.
 */
export function unlisted<T>(parameter: Parameter<T>): Parameter<T> {
  return { ...parameter, hidden: true };
}

/** The `--json` switch of every reading command. */
export const jsonFlag: Parameter<boolean> = toggle("Print JSON");

/** Returns a flag's name as it is typed: `dryRun` becomes `--dry-run`. */
export function flagName(key: string): string {
  return `--${key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

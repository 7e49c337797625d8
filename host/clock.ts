/** Returns the time in milliseconds since the Unix epoch. Tests pass their own. */
export type Clock = () => number;

/** The wall clock. */
export const systemClock: Clock = Date.now;

/** Formats a time as `YYYY-MM-DDTHH:MM:SSZ`. */
export function isoSecond(timeMs: number): string {
  return `${new Date(timeMs).toISOString().slice(0, 19)}Z`;
}

/** Resolves after `delayMs`, or as soon as `signal` aborts. */
export function sleep(delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, Math.max(0, delayMs));
    signal?.addEventListener("abort", wake);
  });
}

/** Returns a promise's result, or `undefined` if it takes longer than `limitMs`. */
export async function withTimeout<T>(limitMs: number, promise: Promise<T>): Promise<T | void> {
  const done = new AbortController();
  return await Promise.race([promise, sleep(limitMs, done.signal)]).finally(() => done.abort());
}

const UNIT_SECS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** Parses a duration such as `90s`, `15m`, `24h`, `7d` or `2w` as seconds. Returns `undefined` for anything else. */
export function parseDurationSecs(text: string): number | undefined {
  const [, count, unit = ""] = /^([1-9]\d{0,8})([smhdw])$/.exec(text) ?? [];
  const unitSecs = UNIT_SECS[unit];
  return unitSecs && Number(count) * unitSecs;
}

/** Formats seconds in the largest unit that divides them exactly, in a form that {@link parseDurationSecs} accepts. */
export function formatDuration(secs: number): string {
  const [unit, unitSecs] = Object.entries(UNIT_SECS).findLast(([, unitSecs]) => secs % unitSecs === 0) ?? ["s", 1];
  return `${secs / unitSecs}${unit}`;
}

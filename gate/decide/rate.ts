import type { Row } from "../model/rows.ts";

/**
 * Past this many entries, calls that are close in time are merged into one entry with the latest time. That bounds the
 * row's size. It can make a call count for longer (by under 1% of the period), but never lets an extra one through.
 */
const EXACT_ENTRIES = 128;
const MAX_DISPLACED = 4 * EXACT_ENTRIES;

type Entry = [timeMs: number, count: number];

/** Returns the id of the row that counts calls against a lease's rule or, with `scope`, a workflow state's rule. */
export function rateId(agentId: string, ruleId: string, scope?: string): string {
  return scope === undefined ? `${agentId} ${ruleId}` : `${agentId} ${ruleId} ${scope}`;
}

/** Returns the row with one more call counted, or `undefined` when the limit has been reached. */
export function countCall(
  rate: Row<"rate">,
  limit: { calls: number; perSecs: number },
  nowMs: number,
): Row<"rate"> | undefined {
  const periodMs = limit.perSecs * 1000;
  const calls = rate.calls.filter((entry) => entry[0] > nowMs - periodMs);
  const displaced = rate.displaced?.filter((entry) => entry[0] > nowMs - periodMs);
  if (total(calls) + total(displaced?.filter((entry) => entry[0] <= nowMs)) >= limit.calls) return undefined;
  const [lastMs, lastCount] = calls.at(-1) ?? [-1, 0];
  const slice = (timeMs: number): number => Math.floor(timeMs * EXACT_ENTRIES / periodMs);
  if (lastMs >= nowMs || (calls.length >= EXACT_ENTRIES && slice(lastMs) === slice(nowMs))) {
    calls[calls.length - 1] = [Math.max(lastMs, nowMs), lastCount + 1];
  } else calls.push([nowMs, 1]);
  return displaced?.length ? { id: rate.id, calls, displaced } : { id: rate.id, calls };
}

/**
 * Adjusts a count after the clock has been set back. Calls stamped far in the future would otherwise count until that
 * time, perhaps for years, so they are restamped to now. Their original times are kept in `displaced`, in case it is
 * the present time that is wrong.
 */
export function followClockBack(rate: Row<"rate">, perSecs: number, nowMs: number): Row<"rate"> {
  const isAhead = (entry: Entry): boolean => entry[0] > nowMs + perSecs * 1000;
  if (!rate.calls.some(isAhead)) return rate;
  const ahead = rate.calls.filter(isAhead);
  const calls: Entry[] = [...rate.calls.filter((entry) => !isAhead(entry)), [nowMs, total(ahead)]];
  return { id: rate.id, calls, displaced: [...rate.displaced ?? [], ...ahead].slice(-MAX_DISPLACED) };
}

function total(entries: readonly Entry[] = []): number {
  return entries.reduce((sum, entry) => sum + entry[1], 0);
}

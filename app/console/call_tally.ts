import type { Gate } from "../../gate/admit/gate.ts";
import { lastSeqBefore, type SeqRange } from "../../gate/evidence/windows.ts";
import { linesIn, seqOfLine } from "../../gate/model/record.ts";
import { sleep } from "../../host/clock.ts";

const MINUTE_SECS = 60;
const WINDOW_RECORDS = 2048;
/** How long one slice of counting lasts, and the pause between slices. */
const BUDGET_MS = 15;
const REST_MS = 30;
/** Bar widths, in minutes. The narrowest that gives few enough bars is used. */
const BAR_MINUTES = [1, 2, 5, 10, 15, 30, 60, 180, 360, 720, 1440, 10_080];
const MAX_BARS = 60;

/** The calls in one interval, which starts at `ts`. */
export interface Bar {
  ts: number;
  allowed: number;
  denied: number;
}

/**
 * Counts calls by the minute, and notes each agent's latest. It reads each record once, newest first and a little at
 * a time, so that a screen opens at once on any store and its figures fill in.
 */
export class CallTally {
  readonly #gate: Gate;
  readonly #stopping: AbortSignal;
  readonly #minutes = new Map<number, Bar>();
  readonly #lastCalls = new Map<string, number>();
  #counted: { afterSeq: number; throughSeq: number } | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  /** The time that the background count must go back to. Unset when none is running. */
  #goalTs: number | undefined;

  constructor(gate: Gate, stopping: AbortSignal) {
    this.#gate = gate;
    this.#stopping = stopping;
  }

  /**
   * Counts for one time slice, and returns whether all calls since `sinceTs` are counted. If not, counting continues in
   * the background.
   */
  async countSince(sinceTs: number): Promise<boolean> {
    if (await this.#queueSlice(sinceTs)) return true;
    const isIdle = this.#goalTs === undefined;
    this.#goalTs = Math.min(sinceTs, this.#goalTs ?? Infinity);
    // A failure is ignored here, because the next request hits it again and reports it.
    if (isIdle) this.#countInBackground().catch(() => {}).finally(() => this.#goalTs = undefined);
    return false;
  }

  /** Returns the time of an agent's latest counted call, or 0. */
  lastCallOf(agentId: string): number {
    return this.#lastCalls.get(agentId) ?? 0;
  }

  /** Returns the counted calls between two times, as bars of equal width. */
  bars(sinceTs: number, untilTs: number): { barSecs: number; bars: Bar[] } {
    const fewest = (untilTs - sinceTs) / MINUTE_SECS / MAX_BARS;
    const barSecs = (BAR_MINUTES.find((minutes) => minutes >= fewest) ?? Math.ceil(fewest)) * MINUTE_SECS;
    const first = Math.floor(sinceTs / MINUTE_SECS) * MINUTE_SECS;
    const start = Math.floor(first / barSecs) * barSecs;
    const length = Math.floor((untilTs - start) / barSecs) + 1;
    const bars = Array.from({ length }, (_, at) => ({ ts: start + at * barSecs, allowed: 0, denied: 0 }));
    for (const { ts, allowed, denied } of this.#minutes.values()) {
      const bar = ts >= first && ts < untilTs ? bars[Math.floor((ts - start) / barSecs)] : undefined;
      if (bar === undefined) continue;
      bar.allowed += allowed;
      bar.denied += denied;
    }
    return { barSecs, bars };
  }

  async #countInBackground(): Promise<void> {
    do await sleep(REST_MS, this.#stopping); while (
      !this.#stopping.aborted && !await this.#queueSlice(this.#goalTs ?? 0)
    );
  }

  #queueSlice(sinceTs: number): Promise<boolean> {
    const done = this.#turn.then(() => this.#countSlice(sinceTs));
    this.#turn = done.catch(() => {});
    return done;
  }

  async #countSlice(sinceTs: number): Promise<boolean> {
    const headSeq = await this.#gate.read((ledger) => ledger.head.seq);
    const oldestSeq = await lastSeqBefore(this.#gate.reports, sinceTs - MINUTE_SECS, headSeq);
    const counted = this.#counted ??= { afterSeq: headSeq, throughSeq: headSeq };
    for (const deadlineMs = performance.now() + BUDGET_MS; performance.now() < deadlineMs;) {
      if (counted.throughSeq < headSeq) {
        const throughSeq = Math.min(counted.throughSeq + WINDOW_RECORDS, headSeq);
        await this.#count({ afterSeq: counted.throughSeq, throughSeq });
        counted.throughSeq = throughSeq;
      } else if (counted.afterSeq > oldestSeq) {
        const afterSeq = Math.max(counted.afterSeq - WINDOW_RECORDS, oldestSeq);
        await this.#count({ afterSeq, throughSeq: counted.afterSeq });
        counted.afterSeq = afterSeq;
      } else return true;
    }
    return false;
  }

  /**
   * Counts the decisions in a range of evidence. Lines are canonical JSON, in which a quote inside a string is escaped,
   * so they need not be parsed.
   */
  async #count(range: SeqRange): Promise<void> {
    // Read the whole range before counting, so that a failed read leaves no partial count.
    for (const block of await Array.fromAsync(this.#gate.reports.evidence(range))) {
      for (const line of linesIn(block)) {
        if (!line.includes('"kind":"decision","payload"')) continue;
        const [seq = 0, ts] = [seqOfLine(line), Number(/"ts":(\d+)/.exec(line)?.[1])];
        if (seq <= range.afterSeq || seq > range.throughSeq || Number.isNaN(ts)) continue;
        const minute = ts - ts % MINUTE_SECS;
        const bar = this.#minutes.getOrInsertComputed(minute, () => ({ ts: minute, allowed: 0, denied: 0 }));
        bar[line.includes('"outcome":"allow"') ? "allowed" : "denied"]++;
        const { agentId = "" } = block;
        if (ts > this.lastCallOf(agentId)) this.#lastCalls.set(agentId, ts);
      }
    }
  }
}

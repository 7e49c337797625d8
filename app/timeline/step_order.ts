import type { JournalSource } from "../../gate/evidence/journaled_calls.ts";
import { eventOfLine, linesInWindow } from "../../gate/evidence/windows.ts";
import type { GateEvent } from "../../gate/model/events.ts";
import { isObject } from "../../seal/json.ts";
import type { TimelineEvent } from "./event.ts";

/** The longest expected delay between a step and the gate's record of it. */
const MAX_DELAY_SECS = 2;
const CHUNK_RECORDS = 2048;
const MAX_CHUNKS = 8;

/**
 * Orders steps among the gate's events. Times are whole seconds, so a step that is close in time to an event is placed
 * where the gate recorded it.
 */
export class StepOrder {
  readonly #reports: JournalSource;
  readonly #chunks = new Map<number, GateEvent<"run_head">[]>();

  constructor(reports: JournalSource) {
    this.#reports = reports;
  }

  /** Returns whether a step came before an event of the gate. */
  async isBefore(step: TimelineEvent, { ts, seq = 0 }: TimelineEvent): Promise<boolean> {
    const { seal, run } = step.record;
    if (Math.abs(step.ts - ts) > MAX_DELAY_SECS || !isObject(seal)) return step.ts < ts;
    const middle = Math.floor(seq / CHUNK_RECORDS);
    for (let chunk = Math.max(0, middle - 1); chunk <= middle + 1; chunk++) {
      const recorded = (await this.#heads(chunk)).find(({ payload }) =>
        payload.run === run && payload.records > Number(seal.position)
      );
      if (recorded !== undefined && Number(recorded.payload.ts) - step.ts <= MAX_DELAY_SECS) return recorded.seq < seq;
    }
    return step.ts < ts;
  }

  async #heads(chunk: number): Promise<GateEvent<"run_head">[]> {
    let heads = this.#chunks.get(chunk);
    if (heads !== undefined) return heads;
    const window = { afterSeq: chunk * CHUNK_RECORDS, throughSeq: (chunk + 1) * CHUNK_RECORDS };
    const lines = await linesInWindow(this.#reports, { ...window, containing: ['"kind":"run_head"'] });
    heads = lines.map(eventOfLine).filter((event) => event?.kind === "run_head");
    if (this.#chunks.size >= MAX_CHUNKS) this.#chunks.clear();
    this.#chunks.set(chunk, heads);
    return heads;
  }
}

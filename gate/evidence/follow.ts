import { sleep } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { type EvidenceRecord, linesOf } from "../model/record.ts";
import type { Reports } from "../store/backend.ts";

const POLL_MS = 100;
const RETRY_MS = 1000;

/** The signal that stops polling, and a callback that is called once for each outage of the database. */
export interface Polling {
  signal: AbortSignal;
  onOutage(failure: Failure): void;
}

/** Calls `readNew` repeatedly, and yields what it finds. If the database is down, it keeps retrying. */
export async function* poll<T>(readNew: () => AsyncIterable<T>, { signal, onOutage }: Polling): AsyncGenerator<T> {
  for (let isDown = false; !signal.aborted; await sleep(isDown ? RETRY_MS : POLL_MS, signal)) {
    try {
      for await (const item of readNew()) {
        if (signal.aborted) return;
        yield item;
      }
      isDown = false;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (!isDown) onOutage(error);
      isDown = true;
    }
  }
}

/** Yields each record after `afterSeq` as any process commits it, and misses none. */
export function follow(
  reports: Reports,
  afterSeq: number,
  polling: Polling,
): AsyncGenerator<{ record: EvidenceRecord; line: string }> {
  return poll(async function* () {
    for await (const line of linesOf(reports.evidence({ afterSeq }))) {
      const record: EvidenceRecord = JSON.parse(line);
      if (record.seq <= afterSeq) continue;
      afterSeq = record.seq;
      yield { record, line };
    }
  }, polling);
}

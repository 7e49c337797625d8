import { sleep } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { type EvidenceRecord, linesOf } from "../model/record.ts";
import type { Reports } from "../store/backend.ts";

const POLL_MS = 100;
const RETRY_MS = 1000;

/**
 * Gives each record after `afterSeq` as any process commits it, until `signal` aborts. It waits out a database that is
 * down, telling `onOutage` once, and misses nothing.
 */
export async function* follow(
  reports: Reports,
  afterSeq: number,
  { signal, onOutage }: { signal: AbortSignal; onOutage(failure: Failure): void },
): AsyncGenerator<{ record: EvidenceRecord; line: string }> {
  for (let isDown = false; !signal.aborted; await sleep(isDown ? RETRY_MS : POLL_MS, signal)) {
    try {
      for await (const line of linesOf(reports.evidence({ afterSeq }))) {
        if (signal.aborted) return;
        const record: EvidenceRecord = JSON.parse(line);
        if (record.seq <= afterSeq) continue;
        afterSeq = record.seq;
        yield { record, line };
      }
      isDown = false;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (!isDown) onOutage(error);
      isDown = true;
    }
  }
}

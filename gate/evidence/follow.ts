import { sleep } from "../../host/clock.ts";
import type { Reports } from "../store/backend.ts";
import { type EvidenceRecord, recordsOf } from "./record.ts";

const POLL_MS = 100;

/** Gives each record after `afterSeq` as any process commits it, until `signal` aborts. */
export async function* follow(reports: Reports, afterSeq: number, signal: AbortSignal): AsyncGenerator<EvidenceRecord> {
  while (!signal.aborted) {
    for await (const record of recordsOf(reports.evidence({ afterSeq }))) {
      if (record.seq <= afterSeq) continue;
      afterSeq = record.seq;
      yield record;
    }
    await sleep(POLL_MS, signal);
  }
}

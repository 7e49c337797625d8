import { JournalCursor, journaledCalls } from "../../gate/evidence/journaled_calls.ts";
import type { Reports } from "../../gate/store/backend.ts";
import { bundledJournal } from "./bundled_journal.ts";
import type { AuditCheck, CheckContext } from "./checks.ts";

/**
 * Checks each journal entry against the digest in its decision. A missing entry is not a finding, because entries
 * expire and can be erased.
 */
export function checkJournal({ onFinding, bundleDir, resumedAfter }: CheckContext): AuditCheck {
  const onAltered = (seq: number): void =>
    onFinding(`the journal entry of record ${seq} is not the one that was written: it was changed or added`);
  const bundled = bundleDir === undefined ? undefined : new JournalCursor(bundledJournal(bundleDir), onAltered);
  return {
    onEvent: bundled && ((event) => event.kind === "decision" ? bundled.entryOf(event).then(() => {}) : undefined),
    async afterEvidence({ seq: throughSeq, gate }) {
      await bundled?.passThrough(throughSeq);
      const afterSeq = gate && await startOfJournal(gate.reports, resumedAfter);
      if (gate === undefined || afterSeq === undefined) return;
      for await (const _ of journaledCalls(gate.reports, { afterSeq, throughSeq, onAltered }));
    },
  };
}

/**
 * Returns the number of the record before the first journal entry that can be checked, or `undefined` if there is none.
 * Entries for detached evidence are skipped, because that evidence cannot be read.
 */
export async function startOfJournal(reports: Reports, afterSeq = 0): Promise<number | undefined> {
  const detached = (await Array.fromAsync(reports.rows("segment"))).findLast(({ detached }) => detached);
  for await (const { seq } of reports.journal({ afterSeq: Math.max(afterSeq, detached?.lastSeq ?? 0) })) return seq - 1;
  return undefined;
}

import { indexedHeads } from "../log/file/indexed_heads.ts";
import { nextHead, runOfLine, signerOf } from "../log/index_line.ts";
import type { LogHead, RunLog } from "../log/run_log.ts";
import type { Entry } from "../model/record.ts";
import { auditRecords, type LogAudit, type LogAuditOptions } from "./audit_records.ts";

/**
 * Audits the records after `audited`, where an earlier audit ended, with the whole of each run that they or `runs`
 * name. It hashes the new records itself, but finds the old ones through the log's index. A finding says only that
 * something is wrong: a full audit says what.
 */
export async function auditNewRecords(
  log: RunLog,
  { stateDir, audited, runs }: { stateDir: string; audited: LogHead; runs: Iterable<string> },
  options: LogAuditOptions,
): Promise<LogAudit> {
  await log.refresh();
  const end = log.head();
  const [loose, unreplayed] = [[] as Entry[], new Map<string, number>()];
  const signerKey = ({ agent, key }: { agent: string; key: string }): string => JSON.stringify([agent, key]);
  const unlisted = new Set<string>();
  let { head } = audited;
  for await (const { seq, record, text } of log.entries(audited.records, end.records)) {
    head = nextHead(head, text);
    const [run, signer] = [runOfLine(record, text), signerOf(record)];
    if (signer?.key) unlisted.add(signerKey(signer));
    if (run === undefined) loose.push({ seq, record });
    else unreplayed.set(run, (unreplayed.get(run) ?? 0) + 1);
  }
  // Signers are checked from the index's list, so that must have the signer of each new record.
  for (const signer of await log.signers()) unlisted.delete(signerKey(signer));
  const ids = new Set(unreplayed.keys());
  for (const run of runs) if (await log.runs.has(run)) ids.add(run);
  const audit = await auditRecords(log, { end, runs: ids, loose, verifiedBefore: audited.records }, {
    ...options,
    visit(run, entries): void {
      const newCount = Array.from(entries).filter(({ seq }) => seq >= audited.records).length;
      if (unreplayed.get(run.id) === newCount) unreplayed.delete(run.id);
      options.visit?.(run, entries);
    },
  });
  const earlier = [audited, ...log.shared ? [] : indexedHeads(stateDir)];
  const kept = await Promise.all(earlier.map((place) => log.passesThrough(place)));
  if (head !== end.head || unreplayed.size > 0 || unlisted.size > 0 || kept.includes(false)) {
    options.onFinding("the log or its index does not continue from the last audit");
  }
  return audit;
}

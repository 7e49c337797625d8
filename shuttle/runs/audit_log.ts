import { localRoots } from "../keys/operator.ts";
import { FileLog } from "../log/file/file_log.ts";
import { indexedHeads } from "../log/file/indexed_heads.ts";
import { INDEX_FILE } from "../log/file/log_index.ts";
import { looseRecords, runIds } from "../log/file/log_order.ts";
import { NO_ROOTS, OPERATOR, type TrustRoots } from "../model/key_record.ts";
import { auditRecords, type LogAudit, type LogAuditOptions } from "./audit_records.ts";

/**
 * Checks every record and signature of a log, offline and in bounded memory. It needs no private key, changes nothing,
 * and does not trust the index. Returns `undefined` if there is no log, and no anchor or index shows that there was
 * one.
 */
export async function auditLog(stateDir: string, options: LogAuditOptions): Promise<LogAudit | undefined> {
  const { onFinding, anchors = [] } = options;
  // Read the index first, because a writer may update it while the log is being scanned.
  const indexed = indexedHeads(stateDir);
  const roots = rootsOf(stateDir, options);
  using log = new FileLog(stateDir, {
    readOnly: true,
    progress: options.progress,
    roots: () => roots,
    name: options.copyOf?.name,
  });
  await log.refresh();
  const end = log.head();
  if (end.records === 0 && anchors.length === 0 && indexed.every(({ records }) => records === 0)) return undefined;
  const audit = await auditRecords(log, { end, runs: runIds(log), loose: looseRecords(log) }, options);
  const loss = ({ records }: { records: number }): string =>
    records > audit.records
      ? `the log was cut off: it has ${audit.records} records, and had ${records}`
      : `the log was rewritten within its first ${records} records`;
  const lost = indexed.find((head) => !log.passesThrough(head));
  if (lost !== undefined) onFinding(`${loss(lost)}, by its index. If you did that yourself, delete ${INDEX_FILE}`);
  for (const anchor of anchors) {
    if (log.passesThrough(anchor)) audit.anchored = Math.max(audit.anchored, anchor.records);
    else if (audit.id !== "" && anchor.id !== audit.id) {
      onFinding("the checkpoint is of another log, or the first record was changed");
    } else onFinding(`${loss(anchor)}, by the checkpoint`);
  }
  return audit;
}

/**
 * Returns the trust roots for an audit. Keys that are given take priority over this machine's, which are used only for
 * a log that this machine has written.
 */
function rootsOf(stateDir: string, { registrations = [], keyDir, copyOf }: LogAuditOptions): TrustRoots {
  const local = copyOf ? copyOf.roots() : keyDir === undefined ? NO_ROOTS : localRoots({ stateDir, keyDir });
  const given = registrations.filter(({ agent }) => agent === OPERATOR);
  return { keys: given.length > 0 || !local.isUpgraded ? given : local.keys, isUpgraded: local.isUpgraded };
}

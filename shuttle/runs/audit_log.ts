import { mapAhead } from "../../host/map_ahead.ts";
import type { ChainHead } from "../../seal/checkpoint.ts";
import { isWeakKey } from "../../seal/is_weak_key.ts";
import { guardedVersions } from "../keys/adopt.ts";
import { localRoots } from "../keys/operator.ts";
import { registeredKeysOf, type Registration } from "../keys/registration.ts";
import { readRotations } from "../keys/rotations.ts";
import { FileLog } from "../log/file/file_log.ts";
import { indexedHeads } from "../log/file/indexed_heads.ts";
import { INDEX_FILE } from "../log/file/log_index.ts";
import { looseRecords, runIds } from "../log/file/log_order.ts";
import type { RunLog, ShowProgress } from "../log/run_log.ts";
import { NO_ROOTS, OPERATOR, type TrustRoots } from "../model/key_record.ts";
import { type Entry, isDefineRecord, UNREADABLE } from "../model/record.ts";
import { type ReplayContext, replayRun } from "../model/replay_run.ts";
import { describeDamage, type Run } from "../model/run.ts";
import { OperatorAudit } from "./audit_operator.ts";
import { logContext } from "./read_run.ts";

/** What a log is checked against, and how findings are reported. */
export interface LogAuditOptions {
  namespace: string;
  /** Each agent's trusted keys. Without them, signers are not checked. */
  registrations?: readonly Registration[];
  /** Heads that must still be in the log's history. */
  anchors?: readonly ChainHead[];
  /** The heads from checkpoints that predate signed definitions. */
  oldAnchors?: readonly ChainHead[];
  /** The key directory that goes with the log, if it is this machine's own. */
  keyDir?: string;
  /** The shared log that the directory contains a copy of. */
  copyOf?: RunLog;
  /**
   * Where an earlier audit ended. If that head is still in the log's history, signatures before it are not checked
   * again.
   */
  audited?: ChainHead;
  progress?: ShowProgress;
  /** Called with each problem that is found. */
  onFinding(finding: string): void;
  /** Called with each run and its records, once it has been replayed. */
  visit?(run: Run, entries: Iterable<Entry>): void;
}

/** What was in an audited log. Its `id` is the log's hash after its first record. */
export interface LogAudit extends ChainHead {
  runs: number;
  /** Records of runs that carry no seal. */
  unsealed: number;
  /** Of those, the starts that carry no signature either. Counted only with registrations. */
  unsigned: number;
  /** Unsigned definitions and rotations from before the upgrade, which the operator has accepted. */
  adopted: number;
  /** Definitions and rotations that are not backed by an operator's key among those given. They rule out `verified`. */
  unvouched: number;
  /** The number of records covered by the latest anchor that matches the log. */
  anchored: number;
}

const RUNS_IN_FLIGHT = 24;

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
  const id = log.id ?? "";
  const audit: LogAudit = {
    id,
    ...log.head(),
    runs: 0,
    unsealed: 0,
    unsigned: 0,
    adopted: 0,
    unvouched: 0,
    anchored: 0,
  };
  if (audit.records === 0 && anchors.length === 0 && indexed.every(({ records }) => records === 0)) return undefined;

  const oldRecords = (options.oldAnchors ?? []).filter((anchor) => log.passesThrough(anchor))
    .reduce((most, { records }) => Math.max(most, records), 0);
  const guarded = await Array.fromAsync(guardedVersions(log), ({ seq }) => seq);
  const operator = new OperatorAudit(log, { registrations: options.registrations, oldRecords, guarded });
  const visit: LogAuditOptions["visit"] = (run, entries) => {
    const problem = operator.versionProblem(run, entries);
    if (problem !== undefined) onFinding(problem);
    options.visit?.(run, entries);
  };
  await auditRuns(log, { ...options, visit }, audit);
  for (const entry of looseRecords(log)) {
    const problem = await looseProblem(operator, entry);
    if (problem !== undefined) onFinding(`record ${entry.seq} (${log.locate(entry.seq)}) ${problem}`);
  }
  Object.assign(audit, { adopted: operator.adopted, unvouched: operator.unvouched });
  auditSigners(log, options);
  const loss = ({ records }: { records: number }): string =>
    records > audit.records
      ? `the log was cut off: it has ${audit.records} records, and had ${records}`
      : `the log was rewritten within its first ${records} records`;
  const lost = indexed.find((head) => !log.passesThrough(head));
  if (lost !== undefined) onFinding(`${loss(lost)}, by its index. If you did that yourself, delete ${INDEX_FILE}`);
  for (const anchor of anchors) {
    if (log.passesThrough(anchor)) audit.anchored = Math.max(audit.anchored, anchor.records);
    else if (id !== "" && anchor.id !== id) {
      onFinding("the checkpoint is of another log, or the first record was changed");
    } else onFinding(`${loss(anchor)}, by the checkpoint`);
  }
  return audit;
}

async function auditRuns(log: FileLog, options: LogAuditOptions, audit: LogAudit): Promise<void> {
  const { namespace, registrations } = options;
  const own = logContext(log);
  const registered = registrations && registeredKeysOf(registrations, namespace);
  const keysOf: ReplayContext["keysOf"] = (record, seq) => {
    const rotated = own.keysOf(record, seq);
    return registered?.(record, seq).filter((key) => rotated?.includes(key) ?? true) ?? rotated;
  };
  const verifiedBefore = options.audited && log.passesThrough(options.audited) ? options.audited.records : 0;
  const context = { ...own, keysOf, namespace, verifiedBefore };
  const replay = (id: string): Promise<Run> => replayRun(id, log.entriesOf(id), context);
  using bar = options.progress?.("checking signatures", audit.records);
  let done = 0;
  for await (const run of mapAhead(runIds(log), RUNS_IN_FLIGHT, replay)) {
    audit.runs++;
    audit.unsealed += run.unsealed;
    if (registered !== undefined) audit.unsigned += run.unchecked;
    if (run.damage !== undefined) {
      options.onFinding(describeDamage(run.id, run.damage) + (run.cancelled ? " (it has been cancelled since)" : ""));
    }
    options.visit?.(run, { [Symbol.iterator]: () => log.entriesOf(run.id)[Symbol.iterator]() });
    bar?.update(done += run.records);
  }
}

async function looseProblem(operator: OperatorAudit, entry: Entry): Promise<string | undefined> {
  const { record } = entry;
  const { type } = record;
  if (isDefineRecord(record)) return await operator.definitionProblem(entry);
  if (type === "key") return operator.rotationProblem(entry);
  if (type === "void" && Object.keys(record).length === 1) return undefined;
  return type === UNREADABLE ? "is not JSON" : `is of no known shape (type ${JSON.stringify(type)})`;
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

/**
 * Without registrations, checks that the log is consistent with itself: no weak key, and no second key without a
 * rotation.
 */
function auditSigners(log: FileLog, { registrations, onFinding }: LogAuditOptions): void {
  if (registrations !== undefined) return;
  const firstKeys = new Set<string>();
  const rotations = readRotations(log);
  for (const { agent, key, seq } of log.signers().filter(({ key }) => key !== "")) {
    if (isWeakKey(key)) onFinding(`record ${seq} is sealed for '${agent}' with a weak or invalid key`);
    if (agent === OPERATOR || rotations.get(agent)?.some((rotation) => rotation.key === key)) continue;
    if (firstKeys.has(agent)) onFinding(`record ${seq} is sealed for '${agent}' with a second key, and no rotation`);
    firstKeys.add(agent);
  }
}

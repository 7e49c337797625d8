// Checks some or all of the records of a log: each run, each definition and rotation, and who signed them.
import { mapAhead } from "../../host/map_ahead.ts";
import type { ChainHead } from "../../seal/checkpoint.ts";
import { isWeakKey } from "../../seal/is_weak_key.ts";
import { guardedVersions } from "../keys/adopt.ts";
import { registeredKeysOf, type Registration } from "../keys/registration.ts";
import { readRotations } from "../keys/rotations.ts";
import type { LogHead, RunLog, ShowProgress } from "../log/run_log.ts";
import { OPERATOR } from "../model/key_record.ts";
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

/** The records to check. */
export interface AuditScope {
  /** Where the log ends for this audit. A writer may have added more since. */
  end: LogHead;
  runs: Iterable<string>;
  /** The records that belong to no run. */
  loose: Iterable<Entry>;
  /** An earlier audit has verified the signatures before this seq. */
  verifiedBefore?: number;
}

const RUNS_IN_FLIGHT = 24;

/** Checks the records in a scope of a refreshed log, and counts them. */
export async function auditRecords(log: RunLog, scope: AuditScope, options: LogAuditOptions): Promise<LogAudit> {
  const { registrations, onFinding } = options;
  let oldRecords = 0;
  for (const anchor of options.oldAnchors ?? []) {
    if (await log.passesThrough(anchor)) oldRecords = Math.max(oldRecords, anchor.records);
  }
  const guarded = await Array.fromAsync(guardedVersions(log), ({ seq }) => seq);
  const operator = new OperatorAudit(log, { registrations, oldRecords, guarded });
  const counts = { runs: 0, unsealed: 0, unsigned: 0 };
  for await (const { run, entries } of replayRuns(log, scope, options)) {
    counts.runs++;
    counts.unsealed += run.unsealed;
    if (registrations !== undefined) counts.unsigned += run.unchecked;
    if (run.damage !== undefined) {
      onFinding(describeDamage(run.id, run.damage) + (run.cancelled ? " (it has been cancelled since)" : ""));
    }
    const problem = await operator.versionProblem(run, entries);
    if (problem !== undefined) onFinding(problem);
    options.visit?.(run, entries);
  }
  for (const entry of scope.loose) {
    const problem = await looseProblem(operator, entry);
    if (problem !== undefined) onFinding(`record ${entry.seq} (${log.locate(entry.seq)}) ${problem}`);
  }
  if (registrations === undefined) await auditSigners(log, onFinding);
  const { adopted, unvouched } = operator;
  return { id: log.id ?? "", ...scope.end, ...counts, adopted, unvouched, anchored: 0 };
}

async function* replayRuns(
  log: RunLog,
  { end, runs, verifiedBefore }: AuditScope,
  { namespace, registrations, progress }: LogAuditOptions,
): AsyncGenerator<{ run: Run; entries: Iterable<Entry> }> {
  const own = logContext(log);
  const registered = registrations && registeredKeysOf(registrations, namespace);
  const keysOf: ReplayContext["keysOf"] = (record, seq) => {
    const rotated = own.keysOf(record, seq);
    return registered?.(record, seq).filter((key) => rotated?.includes(key) ?? true) ?? rotated;
  };
  const context = { ...own, keysOf, namespace, verifiedBefore };
  using bar = progress?.("checking signatures", end.records);
  let done = 0;
  const replay = async (id: string) => {
    const all = await log.entriesOf(id);
    const entries = { [Symbol.iterator]: () => Iterator.from(all).filter(({ seq }) => seq < end.records) };
    return { run: await replayRun(id, entries, context), entries };
  };
  for await (const replayed of mapAhead(runs, RUNS_IN_FLIGHT, replay)) {
    yield replayed;
    bar?.update(done += replayed.run.records);
  }
}

async function looseProblem(operator: OperatorAudit, entry: Entry): Promise<string | undefined> {
  const { record } = entry;
  const { type } = record;
  if (isDefineRecord(record)) return await operator.definitionProblem(entry);
  if (type === "key") return await operator.rotationProblem(entry);
  if (type === "void" && Object.keys(record).length === 1) return undefined;
  return type === UNREADABLE ? "is not JSON" : `is of no known shape (type ${JSON.stringify(type)})`;
}

/**
 * Without registrations, checks that the log is consistent with itself: no weak key, and no second key without a
 * rotation.
 */
async function auditSigners(log: RunLog, onFinding: LogAuditOptions["onFinding"]): Promise<void> {
  const firstKeys = new Set<string>();
  const rotations = readRotations(log);
  for (const { agent, key, seq } of (await log.signers()).filter(({ key }) => key !== "")) {
    if (isWeakKey(key)) onFinding(`record ${seq} is sealed for '${agent}' with a weak or invalid key`);
    if (agent === OPERATOR || rotations.get(agent)?.some((rotation) => rotation.key === key)) continue;
    if (firstKeys.has(agent)) onFinding(`record ${seq} is sealed for '${agent}' with a second key, and no rotation`);
    firstKeys.add(agent);
  }
}

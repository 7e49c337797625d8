import { SIGNATURES_IN_FLIGHT, verifySignature } from "../../seal/ed25519.ts";
import { isObject } from "../../seal/json.ts";
import { type Entry, isRunRecord, type RunRecord, type StartRecord, UNREADABLE } from "./record.ts";
import { applyRecord, emptyRun, linkRecord, ruleBreach, type Run } from "./run.ts";
import { recordHash, sealMessage, sealShapeProblem, upstreamMessage } from "./seal_record.ts";
import { windowOf } from "./times.ts";
import type { Workflow } from "./workflow.ts";

/** A run's length and last hash, as they were when it was last seen. */
export interface RunHead {
  records: number;
  head: string;
}

/** One thing wrong with one record. */
export interface RunFault {
  seq?: number;
  /** `signer`: the key is not trusted for the agent. `signature`: a signature does not verify. `history`: all else. */
  kind: "signer" | "signature" | "history";
  reason: string;
}

/** The definitions and keys that a replay checks against. The log and a graph each supply their own. */
export interface ReplayContext {
  /** Every version of a workflow, newest first. Given a digest, it may leave out those that have another. */
  versionsOf(name: string, digest?: string): readonly Workflow[] | Promise<readonly Workflow[]>;
  /** The keys trusted for an agent in a workflow at a position in the log, or `undefined` if they are not known. */
  keysOf?(signer: Pick<RunRecord, "agent" | "definition">, seq: number): readonly string[] | undefined;
  /**
   * The namespace that shuttle's own signatures were made under. If it is set, they are checked as well as the seals.
   */
  namespace?: string;
  /** Signatures of records before this seq are known to be valid. */
  verifiedBefore?: number;
  /** The run's history must still include this head. With `checked`, signatures up to it are known to be valid. */
  remembered?: RunHead & { checked?: boolean };
  /** The unsealed records were pieced together from triples, so the first seal cannot be checked against them. */
  piecedTogether?: boolean;
  /** Called with every bad signature and signer, and with the first break in the history, in no particular order. */
  onFault?(fault: RunFault): void;
}

/**
 * Replays a run's records, in order, and checks them against its definition, its seals and its signers. This is the
 * only validator. It reads `entries` more than once and keeps none of them. It reports faults in `damage` and does not
 * throw.
 */
export async function replayRun(id: string, entries: Iterable<Entry>, context: ReplayContext): Promise<Run> {
  const run = emptyRun(id, await chooseVersion(id, entries, context));
  const replay: Replay = { run, context, broken: false };
  const checks: Promise<unknown>[] = [];
  for (const entry of entries) {
    const { seq, record } = entry;
    const message = sealMessage(record);
    const unusable = shapeProblem(id, entry);
    if (unusable !== undefined) breakHistory(replay, seq, unusable);
    else if (isRunRecord(record)) {
      const isKnownGood = context.remembered?.checked && run.records < context.remembered.records;
      const signed = isKnownGood ? true : checkSignatures(replay, { seq, record }, message);
      // A cancel ends even a damaged run, so it is the only record whose signature is awaited before it is applied.
      follow(replay, { seq, record }, record.type !== "cancel" || await signed);
      if (signed !== true && checks.push(signed) >= SIGNATURES_IN_FLIGHT) await checks.shift();
    }
    linkRecord(run, record, recordHash(record, run.head, message));
    if (run.records === context.remembered?.records && run.head !== context.remembered.head) {
      breakHistory(replay, seq, "it is not the record that stood here before");
    }
  }
  await Promise.all(checks);
  const expected = context.remembered?.records ?? 1;
  if (run.records < expected) {
    breakHistory(replay, undefined, `only ${run.records} of its ${expected} records are left`);
  }
  return run;
}

interface Replay {
  run: Run;
  context: ReplayContext;
  /** Set at the first break in the history. After it the state is unknown, so the rules cannot be checked. */
  broken: boolean;
}

type RunEntry = { seq: number; record: RunRecord };

function report({ run, context }: Replay, fault: RunFault): void {
  const { seq, reason } = fault;
  if (run.damage === undefined || (seq ?? Infinity) < (run.damage.seq ?? Infinity)) run.damage = { seq, reason };
  context.onFault?.(fault);
}

function breakHistory(replay: Replay, seq: number | undefined, reason: string): void {
  if (!replay.broken) report(replay, { seq, kind: "history", reason });
  replay.broken = true;
}

function shapeProblem(id: string, { record }: Entry): string | undefined {
  if (record.type === UNREADABLE) return "its line is not JSON";
  if (!isRunRecord(record)) return "it lacks a field that its type needs";
  if (record.run !== id) return `it belongs to run '${record.run}'`;
  return record.seal === undefined ? undefined : sealShapeProblem(record.seal);
}

function follow(replay: Replay, { seq, record }: RunEntry, isSigned: boolean): void {
  const { run } = replay;
  if (record.type === "start" && replay.broken) noteStart(run, record);
  const endsRun = record.type === "cancel" && record.seal !== undefined;
  if ((replay.broken && !endsRun) || !isSigned) return;
  const breach = run.cancelled !== undefined
    ? "it follows the run's cancel"
    : linkBreach(replay, record) ?? ruleBreach(run, record);
  if (breach === undefined) return applyRecord(run, record);
  if (record.type === "start") noteStart(run, record);
  breakHistory(replay, seq, breach);
}

/** Records the run's workflow and month from its start, even if that start is invalid. */
function noteStart(run: Run, record: StartRecord): void {
  run.start ??= record;
  run.window ??= windowOf(record.at);
}

function linkBreach({ run, context }: Replay, { seal, type }: RunRecord): string | undefined {
  const afterSeal = run.unsealed < run.records;
  if (seal === undefined) return afterSeal ? "it is unsealed, after a sealed record" : undefined;
  if (seal.position !== run.records) {
    return `it was sealed at position ${seal.position} of the run and stands at ${run.records}: ` +
      "a record was dropped, reordered or replayed";
  }
  if (seal.previous !== run.head && (afterSeal || !context.piecedTogether)) {
    return "the record before it is not the one that it was sealed after";
  }
  const followsVersion = type === "cancel" || run.workflow === undefined || seal.definition === run.workflow.digest;
  return followsVersion ? undefined : "it was sealed under another definition";
}

async function checkSignatures(replay: Replay, entry: RunEntry, message: string): Promise<boolean> {
  // Look keys up under the run's own workflow. Nothing checks the workflow that a cancel or an unsealed step names.
  const definition = replay.run.workflow?.name ?? entry.record.definition;
  const keys = replay.context.keysOf?.({ agent: entry.record.agent, definition }, entry.seq);
  if (keys === undefined || isUnsigned(entry.record)) replay.run.unchecked++;
  if (entry.seq < (replay.context.verifiedBefore ?? -Infinity)) return true;
  const fault = await signatureFault(entry, { keys, namespace: replay.context.namespace }, message);
  if (fault !== undefined) report(replay, fault);
  return fault === undefined;
}

/** Returns whether a record is a start with no signature, as shuttle 0.3 wrote them. */
function isUnsigned({ type, seal, signature }: RunRecord): boolean {
  return type === "start" && seal === undefined && signature === undefined;
}

/**
 * Checks the signatures of one record by itself: its seal; that its signer is among `keys`, if they are known; and,
 * given the `namespace`, shuttle's own signature.
 */
export async function signatureFault(
  { seq, record }: RunEntry,
  { keys, namespace }: { keys?: readonly string[]; namespace?: string },
  message: string = sealMessage(record),
): Promise<RunFault | undefined> {
  const { seal, agent, signature } = record;
  const malformed = seal === undefined ? undefined : sealShapeProblem(seal);
  if (malformed !== undefined) return { seq, kind: "signature", reason: malformed };
  if (isUnsigned(record)) return undefined;
  const upstream = namespace === undefined ? undefined : upstreamMessage(record, namespace);
  const signers = seal === undefined ? keys : [seal.key];
  const [isSealed, ...isSignedBy] = await Promise.all([
    seal === undefined || verifySignature(seal.key, message, seal.signature),
    ...upstream === undefined || signers === undefined
      ? [true]
      : signers.map((key) => verifySignature(key, upstream, signature)),
  ]);
  if (!isSealed) return { seq, kind: "signature", reason: "its seal does not verify: the record was edited" };
  if (keys?.length === 0 || (seal !== undefined && keys?.includes(seal.key) === false)) {
    return { seq, kind: "signer", reason: `it is not signed by a key that counts for '${agent}' here` };
  }
  if (isSignedBy.includes(true)) return undefined;
  return { seq, kind: "signature", reason: `its signature does not verify for '${agent}' in namespace ${namespace}` };
}

/**
 * Chooses the version of the workflow that a run follows. A sealed run keeps the version that its first seal names. An
 * unsealed one takes the newest that replays.
 */
async function chooseVersion(
  id: string,
  entries: Iterable<Entry>,
  context: ReplayContext,
): Promise<Workflow | undefined> {
  let start: Entry["record"] | undefined;
  let digest: string | undefined;
  for (const { record } of entries) {
    if (record.type === "start") start = record;
    if (isObject(record.seal) && typeof record.seal.definition === "string") digest = record.seal.definition;
    if (digest !== undefined) break;
  }
  const versions = typeof start?.definition === "string" ? await context.versionsOf(start.definition, digest) : [];
  if (digest !== undefined) return versions.find((version) => version.digest === digest);
  if (versions.length < 2) return versions[0];
  // A run with no steps replays under any version, so prefer the versions whose initial state matches its start.
  const fitting = versions.filter((version) => version.initial === start?.state);
  return [...new Set([...fitting, ...versions])].find((version) => replays(emptyRun(id, version), entries)) ??
    versions[0];
}

function replays(run: Run, entries: Iterable<Entry>): boolean {
  for (const { record } of entries) {
    if (!isRunRecord(record) || ruleBreach(run, record) !== undefined) return false;
    applyRecord(run, record);
  }
  return true;
}

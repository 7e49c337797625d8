import { SIGNATURES_IN_FLIGHT, verifySignature } from "../seal/ed25519.ts";
import { isObject } from "../seal/json.ts";
import { type Entry, isRunRecord, type RunRecord, type Seal, UNREADABLE } from "./record.ts";
import { applyRecord, emptyRun, linkRecord, ruleBreach, type Run } from "./run.ts";
import { recordHash, sealMessage, sealShapeProblem, upstreamMessage } from "./seal_record.ts";
import type { Workflow } from "./workflow.ts";

/** How far a run had come when someone last saw it. */
export interface RunHead {
  records: number;
  head: string;
}

/** One thing wrong with one record. */
export interface Fault {
  seq?: number;
  /** `signer`: no key that counts for the agent. `signature`: one does not verify. `history`: all else. */
  kind: "signer" | "signature" | "history";
  reason: string;
}

/** What a replay needs to know of the world. The log and a graph each supply their own. */
export interface ReplayContext {
  /** Every version of a workflow, newest first. */
  versionsOf(name: string): readonly Workflow[];
  /** The keys that count for a record's agent at its place in the log, or `undefined` when nobody says. */
  keysOf?(record: RunRecord, seq: number): readonly string[] | undefined;
  /** With the namespace that they were made under, shuttle's own signatures are checked as well as the seals. */
  namespace?: string;
  /** The run must still pass through this head. With `checked`, signatures up to it are known to be good. */
  remembered?: RunHead & { checked?: boolean };
  /** The unsealed records were pieced together from triples, so the first seal cannot be checked against them. */
  piecedTogether?: boolean;
  /** Hears of every bad signature and signer, and of the first break in the history, in no set order. */
  onFault?(fault: Fault): void;
}

/**
 * The one validator: replays a run's records, in order, against its definition, its seals and its signers.
 * It reads `entries` more than once and keeps none of them. Whatever is wrong ends up in `damage`; it does not throw.
 */
export async function replayRun(id: string, entries: Iterable<Entry>, context: ReplayContext): Promise<Run> {
  const run = emptyRun(id, chooseVersion(id, entries, context));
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
      // A cancel ends even a damaged run, so it alone has to be proved before it is applied.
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
  /** After a break, the rules have no state to judge by. */
  broken: boolean;
}

type RunEntry = { seq: number; record: RunRecord };

function report({ run, context }: Replay, fault: Fault): void {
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
  if (record.type === "start") run.start ??= replay.broken ? record : undefined;
  const endsRun = record.type === "cancel" && record.seal !== undefined;
  if ((replay.broken && !endsRun) || !isSigned) return;
  const breach = run.cancelled !== undefined
    ? "it follows the run's cancel"
    : linkBreach(replay, record) ?? ruleBreach(run, record);
  if (breach === undefined) return applyRecord(run, record);
  if (record.type === "start") run.start ??= record;
  breakHistory(replay, seq, breach);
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

async function checkSignatures(replay: Replay, { seq, record }: RunEntry, message: string): Promise<boolean> {
  const { run, context: { keysOf, namespace } } = replay;
  const fail = (kind: Fault["kind"], reason: string): false => (report(replay, { seq, kind, reason }), false);
  const { seal, agent, signature } = record;
  const known = keysOf?.(record, seq);
  // shuttle 0.3 signed no starts.
  const isUnsigned = seal === undefined && record.type === "start" && signature === undefined;
  if (known === undefined || isUnsigned) run.unchecked++;
  if (isUnsigned) return true;

  const upstream = namespace === undefined ? undefined : upstreamMessage(record, namespace);
  const keys = seal === undefined ? known : [seal.key];
  const [isSealed, ...isSignedBy] = await Promise.all([
    seal === undefined || verifySignature(seal.key, message, seal.signature),
    ...upstream === undefined || keys === undefined
      ? [true]
      : keys.map((key) => verifySignature(key, upstream, signature)),
  ]);
  if (!isSealed) return fail("signature", "its seal does not verify: the record was edited");
  if (known?.length === 0 || (seal !== undefined && known?.includes(seal.key) === false)) {
    return fail("signer", `it is not signed by a key that counts for '${agent}' here`);
  }
  return isSignedBy.includes(true) || fail("signature", `its signature does not verify under namespace ${namespace}`);
}

/** A sealed run keeps the version that its first seal names. An unsealed one takes the newest that replays. */
function chooseVersion(id: string, entries: Iterable<Entry>, context: ReplayContext): Workflow | undefined {
  let start: Entry["record"] | undefined;
  let digest: Seal["definition"] | undefined;
  for (const { record } of entries) {
    if (record.type === "start") start = record;
    if (isObject(record.seal) && typeof record.seal.definition === "string") digest = record.seal.definition;
    if (digest !== undefined) break;
  }
  const versions = typeof start?.definition === "string" ? context.versionsOf(start.definition) : [];
  if (digest !== undefined) return versions.find((version) => version.digest === digest);
  if (versions.length < 2) return versions[0];
  // With no steps yet a run replays under any version, and only its start's state tells them apart.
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

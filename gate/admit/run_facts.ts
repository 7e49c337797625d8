// Runs are read before the lock is taken. These functions match them with the current ties once it is held.
import { bindingOf, knownRun, noteCancel, noteRun } from "../controls/bindings.ts";
import { workflowPinsOf } from "../controls/workflow_pins.ts";
import { type BoundRun, isPin, type RunFacts, type Tie, verifyAgainstKnownHead } from "../decide/bound_run.ts";
import { areNamesRelated, type RuledCall, visitOf } from "../decide/state_rules.ts";
import type { PayloadOf } from "../model/events.ts";
import type { Lease, Row } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";
import type { ReadRun, ReadRuns } from "./read_runs.ts";

/** The ties whose runs must be read, and how many records the gate has seen of the runs that were read last. */
export interface WantedRuns {
  readonly ties: readonly Tie[];
  readonly seen: ReadonlyMap<string, number>;
}

/** The fields of a decision's evidence that describe the runs that it was checked against. */
export type RunEvidence = Pick<PayloadOf<"decision">, "run_heads" | "runs">;

/** The runs of an agent with no ties. */
export const NO_RUNS: readonly never[] = [];

/** Returns the ties in a lineage, nearest first, and how many records the gate has seen of each run in `read`. */
export function wantedRuns(ledger: Ledger, lineage: readonly Lease[], read: ReadRuns): WantedRuns {
  const ties = lineage.flatMap((lease): Tie[] =>
    [bindingOf(ledger, lease) ?? [], workflowPinsOf(ledger, lease)].flat()
  );
  const starts = read.flatMap(({ facts }) => facts?.start ?? []);
  return { ties, seen: new Map(starts.map((start) => [start, knownRun(ledger, start).records])) };
}

/**
 * Returns the runs that apply to a lineage, or `undefined` when they must be read again: a tie has changed, or a run
 * has moved on since it was read. A run that is still behind when it is read again was shortened.
 */
export function boundRuns(ledger: Ledger, lineage: readonly Lease[], read: ReadRuns): readonly BoundRun[] | undefined {
  let runs: readonly BoundRun[] = NO_RUNS;
  let matched = 0;
  for (const { id: agentId, bindingId, workflowIds = NO_RUNS } of lineage) {
    for (const tieId of bindingId === undefined ? workflowIds : [bindingId, ...workflowIds]) {
      const next = read[matched++];
      if (next?.tie.id !== tieId) return undefined;
      const { tie, run = "", facts, seenRecords = 0 } = next;
      if (facts === undefined) continue;
      const known = knownFor(ledger, tie, facts);
      const isBehind = facts.problem === undefined && facts.start === known.id && facts.trail.length < known.records;
      if (isBehind && seenRecords < known.records) return undefined;
      const isInsider = (signer: string): boolean => isInside(ledger, signer, { lineage, agentId });
      runs = [...runs, { agentId, tie, run, facts, known, ruled: ruledCall(next, { agentId, isInsider }) }];
    }
  }
  return matched === read.length ? runs : undefined;
}

/** Records the head of each verified run, and returns the runs' fields for the decision's evidence. */
export function noteRuns(ledger: Ledger, runs: readonly BoundRun[], isAllowed = false): RunEvidence | undefined {
  if (runs.length === 0) return undefined;
  const evidence: Required<RunEvidence> = { run_heads: [], runs: [] };
  for (const bound of runs) {
    const { tie: { log, host, logDir }, run, known, ruled } = bound;
    const place = { run, start: known.id, log, host, logDir };
    const facts = verifyAgainstKnownHead(bound);
    if (facts.problem !== undefined) {
      // The gate may have been unreachable when the run was cancelled.
      const isCancelled = bound.facts.isCancelled && bound.facts.start === known.id;
      if (isCancelled && !knownRun(ledger, known.id).cancelled) noteCancel(ledger, place);
      continue;
    }
    if (facts.trail.length > known.records || known.records === 1) noteRun(ledger, place, facts);
    const head = facts.trail.at(-1)?.hash ?? "";
    // Two ties can lead to one run, and the call still counts once.
    if (evidence.run_heads.includes(head)) continue;
    const counted = isAllowed && ruled?.said.visitLimits.length
      ? { rules: ruled.said.visitLimits.map(({ rule }) => rule), start: known.id, visit: visitOf(ruled.terms) }
      : undefined;
    evidence.run_heads.push(head);
    evidence.runs.push({ counted, rules: ruled?.terms.digest, run, state: facts.state });
  }
  return evidence;
}

/** The hash of each run's last record. */
export function headsOf(runs: readonly BoundRun[]): string[] {
  return runs.flatMap(({ facts }) => facts.problem === undefined && facts.trail.at(-1)?.hash || []);
}

function ruledCall(
  { run = "", facts, said }: ReadRun,
  { agentId, isInsider }: Pick<RuledCall, "isInsider"> & { agentId: string },
): RuledCall | undefined {
  if (said === undefined || facts?.problem !== undefined || facts?.terms === undefined) return undefined;
  const { state, terms } = facts;
  const counted = said.limits.length === 0 ? said : { ...said, counter: { agentId, scope: terms.scope } };
  return { run, state, terms, said: counted, isInsider };
}

/**
 * Whether a signer is the caller, one of its ancestors, or any agent under the lease that has the tie. The last keeps
 * an agent from having one child vouch for another. Names are compared too, since a signer needs no lease.
 */
function isInside(ledger: Ledger, signer: string, caller: { lineage: readonly Lease[]; agentId: string }): boolean {
  const { lineage, agentId } = caller;
  return signer.startsWith(`${agentId}/`) || areNamesRelated(signer, lineage[0]?.id ?? agentId) ||
    lineage.some(({ id }) => id === signer) ||
    lineageOf(ledger, signer).some(({ id }) => id === agentId);
}

function knownFor(ledger: Ledger, tie: Tie, facts: RunFacts): Row<"run"> {
  if (isPin(tie) || facts.isSupposed) return knownRun(ledger, facts.start ?? "");
  const known = ledger.get("run", tie.start);
  if (known !== undefined) return known;
  throw new Error(`the store has lost its record of run '${tie.run}'; restore it from a backup`);
}

// Carries bound runs across the lock: they are read before it is taken, and matched with their bindings under it.
import { bindingOf, knownRun, noteCancel, noteRun } from "../controls/bindings.ts";
import { type BoundRun, type RunFacts, verifyAgainstKnownHead } from "../decide/bound_run.ts";
import type { Lease, Row } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";

/** A binding whose run must be read, and how many records the gate had seen of that run by then. */
export interface WantedRun {
  readonly binding: Row<"binding">;
  readonly seenRecords: number;
}

/** The runs over an agent, nearest binding first, as they were read for one request. */
export type ReadRuns = readonly (WantedRun & { readonly facts: RunFacts })[];

/** What an unbound agent has. */
export const NO_RUNS: readonly never[] = [];

/** The bindings over a lineage, nearest first. */
export function wantedRuns(ledger: Ledger, lineage: readonly Lease[]): WantedRun[] {
  return lineage.flatMap((lease) => {
    const binding = bindingOf(ledger, lease);
    return binding === undefined ? [] : { binding, seenRecords: requireKnown(ledger, binding).records };
  });
}

/**
 * The runs over a lineage, or `undefined` when they must be read again: a binding has changed, or a run has moved on
 * since it was read. A run that is still behind when it is read again was shortened.
 */
export function boundRuns(ledger: Ledger, lineage: readonly Lease[], read: ReadRuns): readonly BoundRun[] | undefined {
  let runs: readonly BoundRun[] = NO_RUNS;
  for (const { bindingId } of lineage) {
    if (bindingId === undefined) continue;
    const next = read[runs.length];
    if (next?.binding.id !== bindingId) return undefined;
    const { binding, facts, seenRecords } = next;
    const known = requireKnown(ledger, binding);
    const isBehind = facts.problem === undefined && facts.trail.length < known.records;
    if (isBehind && seenRecords < known.records) return undefined;
    runs = [...runs, { binding, facts, known }];
  }
  return runs.length === read.length ? runs : undefined;
}

/** Remembers how far each verified run has come, and gives the hashes of their last records for evidence. */
export function noteRuns(ledger: Ledger, runs: readonly BoundRun[]): string[] | undefined {
  if (runs.length === 0) return undefined;
  const heads: string[] = [];
  for (const bound of runs) {
    const facts = verifyAgainstKnownHead(bound);
    if (facts.problem !== undefined) {
      // The gate may have been out of reach at the cancel.
      if (bound.facts.isCancelled && !knownRun(ledger, bound.binding.start).cancelled) {
        noteCancel(ledger, bound.binding);
      }
      continue;
    }
    if (facts.trail.length > bound.known.records) noteRun(ledger, bound.binding, facts);
    heads.push(facts.trail.at(-1)?.hash ?? "");
  }
  return heads;
}

function requireKnown(ledger: Ledger, { start, run }: Row<"binding">): Row<"run"> {
  const known = ledger.get("run", start);
  if (known === undefined) throw new Error(`the store has lost what it knew of run '${run}'; restore it from a backup`);
  return known;
}

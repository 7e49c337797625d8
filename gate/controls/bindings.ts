// A binding ties an agent to a workflow run. The gate keeps no copy of the run's state, only its latest known head.
import { Failure } from "../../host/failure.ts";
import { canonical } from "../../seal/json.ts";
import { digest } from "../../seal/sha256.ts";
import { type SoundRun, verifyAgainstKnownHead } from "../decide/bound_run.ts";
import { withCall } from "../decide/state_rules.ts";
import type { PayloadOf } from "../model/events.ts";
import type { Lease, Row } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";
import { requireLease } from "../store/lineage.ts";

/** The fields of a binding, without its id. */
export type BindingTerms = Omit<Row<"binding">, "id">;

/** Which run, in which log. `start` is the hash of its first record. */
export type RunPlace = Pick<BindingTerms, "run" | "start" | "log" | "host" | "logDir">;

/**
 * Binds an agent and its descendants to a run that has just been read, in place of any other.
 * @throws {Failure} `not_found`, `killed`, or `bad_request` for a run that disagrees with what the gate has seen of it.
 */
export function bind(ledger: Ledger, terms: BindingTerms, facts: SoundRun): void {
  const { agentId, run, start, log, host, logDir, records, signers } = terms;
  const lease = requireLease(ledger, agentId, "unkilled");
  const { problem } = verifyAgainstKnownHead({ facts, known: knownRun(ledger, start) });
  if (problem !== undefined) throw new Failure("bad_request", `cannot bind to run '${run}': ${problem}`);
  noteRun(ledger, terms, facts);
  putBinding(ledger, lease, terms);
  ledger.record("bind", { agent_id: agentId, run, start, log, host, log_dir: logDir, records, signers });
}

/** Stores a binding on a lease, with no checks and no evidence. */
export function putBinding(ledger: Ledger, lease: Lease, terms: BindingTerms): void {
  const id = digest(canonical(terms));
  if (lease.bindingId !== undefined) ledger.delete("binding", lease.bindingId);
  ledger.put("binding", { id, ...terms });
  ledger.put("lease", { ...lease, bindingId: id, updatedAt: ledger.now });
}

/**
 * Removes an agent's binding, so that only its policy limits it. Returns the id of the run that it was bound to.
 * @throws {Failure} `not_found` when it is unknown or has no binding of its own.
 */
export function unbind(ledger: Ledger, agentId: string): string {
  const lease = requireLease(ledger, agentId);
  const binding = bindingOf(ledger, lease);
  if (binding === undefined) throw new Failure("not_found", `agent '${agentId}' has no binding of its own`);
  ledger.delete("binding", binding.id);
  ledger.put("lease", { ...lease, bindingId: undefined, updatedAt: ledger.now });
  ledger.record("unbind", { agent_id: agentId, run: binding.run });
  return binding.run;
}

/**
 * A lease's own binding, if it has one.
 * @throws {Failure} `store_unavailable` when the store has lost it.
 */
export function bindingOf(ledger: Ledger, { id, bindingId }: Lease): Row<"binding"> | undefined {
  const binding = bindingId === undefined ? undefined : ledger.get("binding", bindingId);
  if (bindingId === undefined || binding !== undefined) return binding;
  throw new Failure("store_unavailable", `the binding of agent '${id}' is missing; restore the store from a backup`);
}

/**
 * Returns the gate's row for the run that starts with this hash. For an unseen run, the row has only that first record.
 */
export function knownRun(ledger: Ledger, start: string): Row<"run"> {
  return ledger.get("run", start) ?? { id: start, records: 1, head: start, admitted: {} };
}

/** Records a run's new head, if the run extends the last head that the gate saw. The stored head never moves back. */
export function noteRun(ledger: Ledger, place: RunPlace, { trail, state }: Pick<SoundRun, "trail" | "state">): void {
  const { run, start, log, host, logDir } = place;
  const known = ledger.get("run", start);
  const [records, head = ""] = [trail.length, trail.at(-1)?.hash];
  if (known !== undefined && (records <= known.records || trail[known.records - 1]?.hash !== known.head)) return;
  ledger.put("run", { admitted: {}, ...known, id: start, records, head });
  ledger.record("run_head", { run, start, log, host, log_dir: logDir, records, head, state });
}

/**
 * Records the cancellation of a run that is damaged or fails verification, so that repairing its log does not reopen
 * it.
 */
export function noteCancel(ledger: Ledger, { run, start, log, host, logDir }: RunPlace): void {
  ledger.put("run", { ...knownRun(ledger, start), cancelled: true });
  ledger.record("run_cancel", { run, start, log, host, log_dir: logDir });
}

/** Counts an allowed call against the per-visit limits that its decision names. */
export function countVisits(ledger: Ledger, runs: PayloadOf<"decision">["runs"] = []): void {
  for (const { state, counted } of runs) {
    if (counted === undefined) continue;
    const known = knownRun(ledger, counted.start);
    ledger.put("run", { ...known, calls: withCall(known.calls ?? [], { state, ...counted }) });
  }
}

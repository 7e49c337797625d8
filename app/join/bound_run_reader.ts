import { isPin, type RunFacts, type Tie } from "../../gate/decide/bound_run.ts";
import { messageOf } from "../../host/failure.ts";
import { followRotations } from "../../shuttle/keys/rotations.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";
import type { Entry } from "../../shuttle/model/record.ts";
import type { Run } from "../../shuttle/model/run.ts";
import { isRestricted } from "../../shuttle/model/workflow.ts";
import { unheardCancels } from "../../shuttle/runs/unheard_cancels.ts";
import { soundRun } from "./sound_run.ts";
import { describeMissingLog, TiedLogs } from "./tied_logs.ts";

/** Reads the runs that agents are bound to or that their calls name. An unchanged log costs one `stat` or query. */
export class BoundRunReader implements Disposable {
  readonly logs: TiedLogs;
  /**
   * For each log, the start hashes of runs whose cancellation the gate missed, cached until the log's stamp changes.
   */
  readonly #unheard = new Map<RunLog, { stamp: string; starts: ReadonlySet<string> }>();

  constructor(...options: ConstructorParameters<typeof TiedLogs>) {
    this.logs = new TiedLogs(...options);
  }

  /** Returns a run's current facts from the log of a binding or pin. It never rejects: errors become a `problem`. */
  async read(tie: Tie, id: string): Promise<RunFacts> {
    try {
      const watch = await this.logs.find(tie);
      if (watch === undefined) return { problem: describeMissingLog(tie) };
      const { log, runs } = watch;
      const facts = runs.cached(tie.id, id) ??
        await runs.read(tie.id, id, (run, entries) => factsOf(log, { run, entries }, tie));
      if (facts !== undefined) return this.#withUnheardCancel(log, facts);
      return isPin(tie)
        ? { problem: "no run has that id", isMisnamed: true }
        : { problem: "it is no longer in its log" };
    } catch (error) {
      return { problem: `its log cannot be read: ${messageOf(error)}` };
    }
  }

  [Symbol.dispose](): void {
    this.logs[Symbol.dispose]();
  }

  #withUnheardCancel(log: RunLog, facts: RunFacts): RunFacts {
    const { stamp } = log;
    let unheard = this.#unheard.get(log);
    if (unheard?.stamp !== stamp) {
      this.#unheard.set(log, unheard = { stamp, starts: unheardCancels(this.logs.settings.keyDir) });
    }
    const { start = "", isCancelled } = facts;
    if (isCancelled || !unheard.starts.has(start)) return facts;
    return { problem: "it was cancelled, and its log no longer says so", start, isCancelled: true };
  }
}

/**
 * Checks that each restricted step from position `from` on was signed with a key trusted at that position. Returns a
 * description of the first that was not.
 */
export function signerProblem(
  run: Run,
  from: number,
  signersAt: (position: number) => Tie["signers"],
): string | undefined {
  for (const [position, { guarded }] of run.trail.entries().drop(from)) {
    if (guarded === undefined || !isRestricted(guarded.edge)) continue;
    const { step, agent, seal } = guarded.record;
    if (signersAt(position).some((signer) => signer.agent === agent && signer.key === seal?.key)) continue;
    return `step '${step}' is signed for '${agent}' with a key that the binding does not hold`;
  }
  return undefined;
}

function factsOf(log: RunLog, { run, entries }: { run: Run; entries: Iterable<Entry> }, tie: Tie): RunFacts {
  const seqs = Array.from(entries, ({ seq }) => seq);
  const signersFrom = followRotations(log, tie.signers);
  const signersAt = (position: number): Tie["signers"] => signersFrom(seqs[position] ?? Number.MAX_SAFE_INTEGER);
  const problem = run.damage === undefined
    ? signerProblem(run, isPin(tie) ? 0 : tie.records, signersAt)
    : `it is damaged: ${run.damage.reason}`;
  const stray = isPin(tie) && run.damage === undefined ? strayFromPin(run, tie) : undefined;
  if (stray !== undefined) return { problem: stray, isMisnamed: true };
  return {
    ...problem === undefined ? soundRun(run) : { problem },
    start: run.startHash,
    isCancelled: run.cancelled !== undefined,
  };
}

function strayFromPin({ id, workflow, start }: Run, pin: Extract<Tie, { runFrom: string }>): string | undefined {
  if (workflow?.name !== pin.name) return `run '${id}' is of workflow '${workflow?.name}'`;
  if (workflow.digest !== pin.definition) {
    return `run '${id}' follows another version of it than the one pinned; start a new run, or have the policy applied again`;
  }
  // Each gate keeps its own counts, so a run accepted by two gates could use its limits twice.
  return start?.gate === pin.storeId ? undefined : `run '${id}' was started under another gate`;
}

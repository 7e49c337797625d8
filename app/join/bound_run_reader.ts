import { isPin, type RunFacts, type Tie } from "../../gate/decide/bound_run.ts";
import { messageOf } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import { localRoots } from "../../shuttle/keys/operator.ts";
import { followRotations } from "../../shuttle/keys/rotations.ts";
import { FileLog } from "../../shuttle/log/file/file_log.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";
import type { Entry } from "../../shuttle/model/record.ts";
import type { Run } from "../../shuttle/model/run.ts";
import { isRestricted } from "../../shuttle/model/workflow.ts";
import { unheardCancels } from "../../shuttle/runs/unheard_cancels.ts";
import { VerifiedRuns } from "../../shuttle/runs/verified_runs.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { soundRun } from "./sound_run.ts";

/** How long an admission waits for a writer of the log, which may be the very agent that is being judged. */
const READ_TIMEOUT_MS = 5000;

/** One log, with a look at it that has not yet begun. */
interface Watch {
  readonly log: RunLog;
  readonly runs: VerifiedRuns<RunFacts>;
  next?: Promise<void>;
  /** The starts of the runs whose cancel the gate missed, as of a stamp of the log. */
  unheard?: { stamp: string; starts: ReadonlySet<string> };
}

/** Reads the runs that agents are bound to or that their calls name. While a log is unchanged, that costs one `stat`. */
export class BoundRunReader implements Disposable {
  readonly #host = Deno.hostname();
  readonly #watches = new Map<string, Watch>();
  readonly #keyDir: string;
  readonly #readOnly: boolean;

  constructor(env: Env, { readOnly = false } = {}) {
    // A service may have no home, and then has no key directory unless one is named.
    this.#keyDir =
      settingsFrom((name) => env(name) ?? (name === "HOME" ? env("USERPROFILE") ?? "/-" : undefined)).keyDir;
    this.#readOnly = readOnly;
  }

  /** What a tie's log says of a run now. It never rejects. */
  async read(tie: Tie, id: string): Promise<RunFacts> {
    if (tie.host !== this.#host) {
      return { problem: `its log is on host '${tie.host}', and this gate is on '${this.#host}'` };
    }
    const watch = this.#watch(tie.logDir);
    const { log, runs } = watch;
    try {
      // Calls that come together share one look at the log, which begins after the last of them has come.
      await (watch.next ??= Promise.resolve().then(() => {
        watch.next = undefined;
        return log.isCurrent() ? undefined : inTime(log.refresh());
      }));
      const facts = runs.cached(tie.id, id) ??
        await runs.read(tie.id, id, (run, entries) => factsOf(log, { run, entries }, tie));
      if (facts !== undefined) return this.#withUnheardCancel(watch, facts);
      return isPin(tie)
        ? { problem: "no run has that id", isMisnamed: true }
        : { problem: "it is no longer in its log" };
    } catch (error) {
      return { problem: `its log cannot be read: ${messageOf(error)}` };
    }
  }

  [Symbol.dispose](): void {
    for (const { log } of this.#watches.values()) log[Symbol.dispose]();
  }

  #withUnheardCancel(watch: Watch, facts: RunFacts): RunFacts {
    const { stamp } = watch.log;
    if (watch.unheard?.stamp !== stamp) watch.unheard = { stamp, starts: unheardCancels(this.#keyDir) };
    const { start = "", isCancelled } = facts;
    if (isCancelled || !watch.unheard.starts.has(start)) return facts;
    return { problem: "it was cancelled, and its log no longer says so", start, isCancelled: true };
  }

  #watch(logDir: string): Watch {
    return this.#watches.getOrInsertComputed(logDir, () => {
      const roots = () => localRoots({ keyDir: this.#keyDir, stateDir: logDir });
      const log = new FileLog(logDir, { roots, readOnly: this.#readOnly });
      return { log, runs: new VerifiedRuns(log) };
    });
  }
}

/** Says why a restricted step of a run, from a position on, is not by one of the signers who count at its position. */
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
  // Another gate keeps its own counts, so a run that both honoured would have its limits twice.
  return start?.gate === pin.storeId ? undefined : `run '${id}' was started under another gate`;
}

/** `withTimeout` would load setTimeout, which costs a hook a tenth of its time. */
function inTime<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timeout = AbortSignal.timeout(READ_TIMEOUT_MS);
    timeout.onabort = () => reject(new Error(`it has been locked for ${READ_TIMEOUT_MS} ms`));
    work.then(resolve, reject).finally(() => timeout.onabort = null);
  });
}

import type { RunFacts } from "../../gate/decide/bound_run.ts";
import type { Row } from "../../gate/model/rows.ts";
import { messageOf } from "../../host/failure.ts";
import { Log } from "../../shuttle/log/log.ts";
import type { Run } from "../../shuttle/model/run.ts";
import { isRestricted } from "../../shuttle/model/workflow.ts";
import { verifiedRuns } from "../../shuttle/runs/verified_runs.ts";
import { soundRun } from "./sound_run.ts";

type Binding = Row<"binding">;

/** How long an admission waits for a writer of the log, which may be the very agent that is being judged. */
const READ_TIMEOUT_MS = 5000;
const MAX_WATCHED = 10_000;

/** One binding's run, as it was when its log had this stamp. */
interface Watch {
  readonly log: Log;
  readonly readRun: ReturnType<typeof verifiedRuns>;
  last?: { stamp: string; facts: Promise<RunFacts> };
}

/** Reads the runs that agents are bound to. While a log is unchanged, an answer costs one `stat`. */
export class BoundRunReader implements Disposable {
  readonly #host = Deno.hostname();
  readonly #logs = new Map<string, Log>();
  readonly #watches = new Map<string, Watch>();

  /** What a binding's log says of its run now. It never rejects. */
  async read(binding: Binding): Promise<RunFacts> {
    if (binding.host !== this.#host) {
      return { problem: `its log is on host '${binding.host}', and this gate is on '${this.#host}'` };
    }
    const watch = this.#watch(binding);
    const { log } = watch;
    try {
      if (!log.isCurrent()) await inTime(log.refresh());
      if (watch.last?.stamp !== log.stamp) {
        const facts = inTime(watch.readRun(binding.run)).then((run) => ({
          ...factsOf(run, binding),
          isCancelled: run?.cancelled !== undefined && run.startHash === binding.start,
        }));
        watch.last = { stamp: log.stamp, facts };
      }
      return await watch.last.facts;
    } catch (error) {
      watch.last = undefined;
      return { problem: `its log cannot be read: ${messageOf(error)}` };
    }
  }

  [Symbol.dispose](): void {
    for (const log of this.#logs.values()) log[Symbol.dispose]();
  }

  #watch({ id, logDir }: Binding): Watch {
    let watch = this.#watches.get(id);
    if (watch === undefined) {
      if (this.#watches.size >= MAX_WATCHED) this.#watches.clear();
      const log = this.#logs.get(logDir) ?? new Log(logDir);
      this.#logs.set(logDir, log);
      this.#watches.set(id, watch = { log, readRun: verifiedRuns({ log }) });
    }
    return watch;
  }
}

/** Says why a restricted step of a run, from a position on, is not by one of the signers who count at its position. */
export function signerProblem(
  run: Run,
  from: number,
  signersAt: (position: number) => Binding["signers"],
): string | undefined {
  for (const [position, { guarded }] of run.trail.entries().drop(from)) {
    if (guarded === undefined || !isRestricted(guarded.edge)) continue;
    const { step, agent, seal } = guarded.record;
    if (signersAt(position).some((signer) => signer.agent === agent && signer.key === seal?.key)) continue;
    return `step '${step}' is signed for '${agent}' with a key that the binding does not hold`;
  }
  return undefined;
}

function factsOf(run: Run | undefined, binding: Binding): RunFacts {
  if (run === undefined) return { problem: "it is no longer in its log" };
  if (run.damage !== undefined) return { problem: `it is damaged: ${run.damage.reason}` };
  const problem = signerProblem(run, binding.records, () => binding.signers);
  return problem === undefined ? soundRun(run) : { problem };
}

/** `withTimeout` would load setTimeout, which costs a hook a tenth of its time. */
function inTime<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timeout = AbortSignal.timeout(READ_TIMEOUT_MS);
    timeout.onabort = () => reject(new Error(`it has been locked for ${READ_TIMEOUT_MS} ms`));
    work.then(resolve, reject).finally(() => timeout.onabort = null);
  });
}

import type { Log } from "../log/log.ts";
import { markOf } from "../log/run_mark.ts";
import type { RunHead } from "../model/replay_run.ts";
import type { Run } from "../model/run.ts";
import type { Workflow } from "../model/workflow.ts";
import { loadRun, logContext } from "./read_run.ts";

/** Room for some 40,000 short runs. */
const MAX_CACHED_BYTES = 64 << 20;
const RUN_BYTES = 800;
const RECORD_BYTES = 200;
const MAX_WORKFLOWS = 100;

interface Cached<T> {
  /** The log's stamp when this was last known to be current. */
  stamp: string;
  /** The log's hash at the run's last line. A damaged run has none, since any write may repair it. */
  mark?: string;
  summary: T;
  seen?: RunHead;
  bytes: number;
}

/**
 * For a caller that asks after the same runs again and again, such as the gate at each admission. It keeps the caller's
 * summary of each run, under each `view` that the caller has of it, and replays a run only when that run has changed.
 * It checks each seal itself, once, taking the index's word for none, and a run that no longer passes through the head
 * that it last saw comes back damaged. The caller refreshes the log.
 */
export class VerifiedRuns<T> {
  readonly #log: Log;
  /** Oldest first. */
  readonly #cache = new Map<string, Cached<T>>();
  /** One object for each version, which all summaries share. */
  readonly #workflows = new Map<string, Workflow>();
  readonly #reading = new Map<string, Promise<T | undefined>>();
  #bytes = 0;

  constructor(log: Log) {
    this.#log = log;
  }

  /** The summary of a run, if one is kept and the run has not changed. */
  cached(view: string, id: string): T | undefined {
    const { stamp } = this.#log;
    const cached = this.#cache.get(view + id);
    if (cached === undefined || cached.stamp === stamp) return cached?.summary;
    if (cached.mark === undefined || cached.mark !== markOf(this.#log, id)) return undefined;
    cached.stamp = stamp;
    return cached.summary;
  }

  /** Replays a run and keeps its summary, or gives `undefined` when there is none. Views are all of one length. */
  read(view: string, id: string, summarise: (run: Run) => T): Promise<T | undefined> {
    const job = `${this.#log.stamp}|${view}${id}`;
    return this.#reading.getOrInsertComputed(
      job,
      () => this.#replay(view + id, id, summarise).finally(() => this.#reading.delete(job)),
    );
  }

  async #replay(key: string, id: string, summarise: (run: Run) => T): Promise<T | undefined> {
    const log = this.#log;
    const [stamp, mark, before] = [log.stamp, markOf(log, id), this.#cache.get(key)?.seen];
    const context = logContext(log);
    const run = await loadRun(log, id, {
      ...context,
      versionsOf: (name, digest) => context.versionsOf(name, digest).map((version) => this.#shared(version)),
      remembered: before && { ...before, checked: true },
    });
    if (run === undefined) return undefined;
    const isSound = run.damage === undefined;
    const summary = summarise(run);
    const seen = run.head && isSound ? { records: run.records, head: run.head } : before;
    // An object takes several times the memory of its JSON.
    const bytes = RUN_BYTES + RECORD_BYTES * run.trail.length + 4 * JSON.stringify(run.fields).length;
    this.#keep(key, { stamp, mark: isSound ? mark : undefined, summary, seen, bytes });
    return summary;
  }

  #shared(version: Workflow): Workflow {
    if (this.#workflows.size > MAX_WORKFLOWS) this.#workflows.clear();
    return this.#workflows.getOrInsert(version.digest, version);
  }

  #keep(key: string, cached: Cached<T>): void {
    this.#bytes += cached.bytes - (this.#cache.get(key)?.bytes ?? 0);
    this.#cache.delete(key);
    this.#cache.set(key, cached);
    for (const [oldest, { bytes }] of this.#cache) {
      if (this.#bytes <= MAX_CACHED_BYTES || oldest === key) break;
      this.#cache.delete(oldest);
      this.#bytes -= bytes;
    }
  }
}

import type { RunLog } from "../log/run_log.ts";
import type { Entry } from "../model/record.ts";
import type { RunHead } from "../model/replay_run.ts";
import type { Run } from "../model/run.ts";
import type { Workflow } from "../model/workflow.ts";
import { logContext, replayStored } from "./read_run.ts";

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
 * A cache of verified runs, for a caller that reads the same runs repeatedly, such as the gate at each admission. It
 * keeps the caller's summary of each run under each `view`, and replays a run only when that run has changed. It checks
 * each seal itself, once, without trusting the index. A run whose history no longer includes the head last seen is
 * returned as damaged. The caller refreshes the log.
 */
export class VerifiedRuns<T> {
  readonly #log: RunLog;
  /** Oldest first. */
  readonly #cache = new Map<string, Cached<T>>();
  /** One object for each version, which all summaries share. */
  readonly #workflows = new Map<string, Workflow>();
  readonly #reading = new Map<string, Promise<T | undefined>>();
  #bytes = 0;

  constructor(log: RunLog) {
    this.#log = log;
  }

  /** Returns a run's cached summary, if nothing has been written since it was last found to be current. */
  cached(view: string, id: string): T | undefined {
    const cached = this.#cache.get(view + id);
    return cached?.stamp === this.#log.stamp ? cached.summary : undefined;
  }

  /**
   * Returns a run's summary, replaying the run if it has changed, or `undefined` if there is no such run. All views
   * must have the same length, because the cache key is `view + id`.
   */
  read(view: string, id: string, summarise: (run: Run, entries: Iterable<Entry>) => T): Promise<T | undefined> {
    const job = `${this.#log.stamp}|${view}${id}`;
    return this.#reading.getOrInsertComputed(
      job,
      () => this.#replay(view + id, id, summarise).finally(() => this.#reading.delete(job)),
    );
  }

  async #replay(key: string, id: string, summarise: (run: Run, entries: Iterable<Entry>) => T): Promise<T | undefined> {
    const log = this.#log;
    const [stamp, cached] = [log.stamp, this.#cache.get(key)];
    const mark = await log.runs.markOf(id);
    if (mark !== undefined && cached?.mark === mark) return Object.assign(cached, { stamp }).summary;
    const [before, context, stored] = [cached?.seen, logContext(log), await log.findRun(id)];
    if (stored === undefined) return undefined;
    const run = await replayStored(id, stored, {
      ...context,
      versionsOf: async (name, digest) =>
        (await context.versionsOf(name, digest)).map((version) => this.#shared(version)),
      remembered: before && { ...before, checked: true },
    });
    const isIntact = run.damage === undefined;
    const summary = summarise(run, stored.entries);
    const seen = run.head && isIntact ? { records: run.records, head: run.head } : before;
    // An object takes several times the memory of its JSON.
    const bytes = RUN_BYTES + RECORD_BYTES * run.trail.length + 4 * JSON.stringify(run.fields).length;
    this.#keep(key, { stamp, mark: isIntact ? mark : undefined, summary, seen, bytes });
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

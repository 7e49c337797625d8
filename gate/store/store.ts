import { sleep } from "../../host/clock.ts";
import { Failure, isBug, messageOf } from "../../host/failure.ts";
import { closedFailure, logRecovery, reportFailure, reportOutage } from "../../host/failure_log.ts";
import { GATE_ROW } from "../model/rows.ts";
import { type Backend, type Changes, type Erasure, MAX_ERASED, type Reports, type Source } from "./backend.ts";
import { Ledger } from "./ledger.ts";

const MAX_BATCH = 512;
/** A batch takes no further request after this long, so that nobody waits long for the lock. */
const MAX_BATCH_MS = 25;
/** How long the lock is left free after a slow batch. Otherwise this process would take it again before a waiter woke. */
const HANDOVER_MS = 2;
const MAX_QUEUED = 65_536;
/** The longest that a `deferCommit` write waits to share another request's commit. */
const DEFER_MS = 50;
/** How often a process that writes erases the journal entries that have expired. */
const EXPIRY_MS = 10_000;
/**
 * How many batches run before the queue starts to yield for more requests. Loading setImmediate costs 7 ms, and a
 * short-lived command has no other requests to gather.
 */
const BATCHES_WITHOUT_GATHERING = 8;

/**
 * A synchronous function over the store. It may first be run with rows missing, so it must change nothing but the
 * ledger, and must ask for the same rows each time.
 */
export type Operation<T> = (ledger: Ledger) => T;

/** Read access to the whole store, for an operator's reports. */
export interface StoreReader {
  readonly reports: Reports;
  /** Runs an operation on the current state, and drops what it changes. */
  read<T>(operation: Operation<T>): Promise<T>;
}

/** How a request is scheduled. */
export interface Scheduling {
  /** Identifies the caller. After a slow batch, the lane that used the most time moves to the back of the queue. */
  readonly lane?: string;
  /**
   * Whether it is an operator's control, which goes ahead of any backlog and is accepted even when the queue is full.
   */
  readonly isControl?: boolean;
  /** Whether it waits briefly to share the next commit, instead of causing one. */
  readonly deferCommit?: boolean;
}

interface Job {
  scheduling: Scheduling;
  tookMs: number;
  operation: Operation<unknown>;
  actor: string;
  writes: boolean;
  failed: boolean;
  result: unknown;
  resolve(result: never): void;
  reject(error: unknown): void;
}

/** The one way to change the gate's state. Requests that arrive together share a commit. */
export class Store implements StoreReader {
  readonly #backend: Backend;
  readonly #idleSecs: number;
  #queue: Job[] = [];
  #draining: Promise<void> | undefined;
  #deferTimer: ReturnType<typeof setTimeout> | undefined;
  /** How many jobs at the front of the queue cannot wait. */
  #due = 0;
  #batches = 0;
  #closed = false;
  /**
   * The store's time at the last commit, if it has a journal. `#expiredMs` is when expired entries were last erased.
   */
  #journalMs: number | undefined;
  #expiredMs = -Infinity;
  readonly #erasures: (() => Promise<void>)[] = [];
  /** Called with the number of requests in each commit. */
  onCommit: ((size: number) => void) | undefined;

  constructor(backend: Backend, idleSecs: number) {
    this.#backend = backend;
    this.#idleSecs = idleSecs;
  }

  get reports(): Reports {
    return this.#backend;
  }

  /**
   * Runs `operation` under the write lock and resolves once its changes and evidence are durable.
   * @throws {Failure} what `operation` threw, with nothing changed, or `store_unavailable`.
   */
  write<T>(actor: string, operation: Operation<T>, scheduling: Scheduling = {}): Promise<T> {
    const result = this.#enqueue(operation, { actor, writes: true, scheduling });
    if (scheduling.deferCommit) this.#deferTimer ??= setTimeout(() => this.#commitDeferred(), DEFER_MS);
    else this.#wake();
    return result;
  }

  /** Runs `operation` on the current state and discards its changes, so it can serve as a dry run of any write. */
  read<T>(operation: Operation<T>, scheduling: Scheduling = {}): Promise<T> {
    const result = this.#enqueue(operation, { actor: "", writes: false, scheduling });
    this.#wake();
    return result;
  }

  /** Erases up to {@link MAX_ERASED} journal entries between two commits, and counts them. */
  erase(erasure: Erasure): Promise<number> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw closedFailure();
      this.#erasures.push(() => this.#backend.erase(erasure).then(resolve, (error) => reject(asStoreFailure(error))));
      // An empty read starts the queue, after which the erasure has its turn.
      this.read(() => {}).catch(() => {});
    });
  }

  /** Finishes what is queued, then closes the database. */
  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#wake();
    await this.#draining;
    // The first use of a timer function loads their module, which takes 5 ms.
    if (this.#deferTimer !== undefined) clearTimeout(this.#deferTimer);
    await this.#backend.close();
  }

  #enqueue<T>(
    operation: Operation<T>,
    { actor, writes, scheduling }: Pick<Job, "actor" | "writes" | "scheduling">,
  ): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      if (this.#closed) throw closedFailure();
      if (this.#queue.length >= MAX_QUEUED && !scheduling.isControl) {
        throw new Failure("store_unavailable", `more than ${MAX_QUEUED} requests are waiting for the store`);
      }
      this.#queue.push({
        operation,
        actor,
        writes,
        scheduling,
        tookMs: 0,
        failed: false,
        result: undefined,
        resolve,
        reject,
      });
    });
  }

  #wake(): void {
    this.#due = this.#queue.length;
    if (this.#due > 0) this.#draining ??= this.#drain();
  }

  async #drain(): Promise<void> {
    let isBehind = false;
    do {
      // One turn of the event loop lets in every request that has already arrived.
      await (this.#batches++ < BATCHES_WITHOUT_GATHERING ? undefined : new Promise((resume) => setImmediate(resume)));
      if (isBehind || this.#queue.length > MAX_BATCH) this.#moveBack(({ scheduling }) => !scheduling.isControl);
      const jobs = this.#queue.splice(0, MAX_BATCH);
      this.#due -= jobs.length;
      const { count, isSlow } = await this.#runBatch(jobs);
      if (this.#journalMs !== undefined) await this.#expireJournal(this.#journalMs);
      for (let erase; (erase = this.#erasures.shift()) !== undefined;) await erase();
      isBehind = isSlow;
      if (!isSlow) continue;
      this.#queue.unshift(...jobs.slice(count));
      const lane = slowestLane(jobs.slice(0, count));
      this.#moveBack(({ scheduling }) => scheduling.lane === lane);
      if (this.#due > 0) await sleep(HANDOVER_MS);
    } while (this.#due > 0);
    this.#draining = undefined;
  }

  #moveBack(isMoved: (job: Job) => boolean): void {
    this.#queue = this.#queue.filter((job) => !isMoved(job)).concat(this.#queue.filter(isMoved));
    this.#due = this.#queue.length;
  }

  /**
   * Erases expired journal entries, at intervals. Callers have had their answers by now. After a failure, the next run
   * erases what is left.
   */
  async #expireJournal(nowMs: number): Promise<void> {
    if (Math.abs(nowMs - this.#expiredMs) < EXPIRY_MS) return;
    const erased = await this.#backend.erase({ expiredBy: Math.floor(nowMs / 1000) })
      .catch((error) => void reportFailure(asStoreFailure(error)));
    if (erased !== MAX_ERASED) this.#expiredMs = nowMs;
  }

  #commitDeferred(): void {
    this.#deferTimer = undefined;
    this.#wake();
  }

  /** Runs and answers the first `count` of `jobs`: all of them, unless they are slow. */
  async #runBatch(jobs: Job[]): Promise<{ count: number; isSlow: boolean }> {
    let count = jobs.length;
    let isSlow = false;
    const run = (source: Source): Changes => {
      const ledger = new Ledger(source, this.#idleSecs);
      const startMs = performance.now();
      let nowMs = startMs;
      // If a back end reruns this, stop at the same count, since it has fetched rows only for those jobs.
      for (const [index, job] of jobs.entries()) {
        if (index === count) break;
        runJob(job, ledger);
        job.tookMs = performance.now() - nowMs;
        nowMs += job.tookMs;
        if (nowMs - startMs > MAX_BATCH_MS) [count, isSlow] = [index + 1, true];
      }
      this.#journalMs = isWriting && ledger.get("gate", GATE_ROW)?.hasJournal ? source.nowMs : undefined;
      return ledger.changes();
    };
    const isWriting = jobs.some((job) => job.writes);
    try {
      await (isWriting ? this.#backend.commit(run) : this.#backend.snapshot(run));
      if (isWriting) this.onCommit?.(count);
      logRecovery({ isWriting });
    } catch (error) {
      const failure = reportOutage(asStoreFailure(error), { isWriting });
      for (const job of jobs) Object.assign(job, { failed: true, result: failure });
    }
    for (const { failed, result, resolve, reject } of jobs.slice(0, count)) {
      // The result is that of the job's own operation, whose type the promise has.
      if (!failed) resolve(result as never);
      else reject(reportFailure(asStoreFailure(result)));
    }
    return { count, isSlow };
  }
}

function slowestLane(jobs: readonly Job[]): string | undefined {
  const totals = Array.from(
    Map.groupBy(jobs, ({ scheduling }) => scheduling.lane),
    ([lane, own]) => ({ lane, ms: own.reduce((sum, { tookMs }) => sum + tookMs, 0) }),
  );
  return totals.reduce((slowest, total) => total.ms > slowest.ms ? total : slowest).lane;
}

function runJob(job: Job, ledger: Ledger): void {
  ledger.actor = job.actor;
  try {
    job.result = ledger.attempt(job.operation, job.writes);
    job.failed = false;
  } catch (error) {
    job.result = error;
    job.failed = true;
  }
}

/** Wraps an error of the database or the file system in a `store_unavailable` failure. */
function asStoreFailure(cause: unknown): unknown {
  if (cause instanceof Failure || isBug(cause)) return cause;
  return new Failure("store_unavailable", `the store failed: ${messageOf(cause)}`, { cause });
}

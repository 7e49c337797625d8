import { Failure, isBug, messageOf } from "../../../host/failure.ts";
import { closedFailure } from "../../../host/failure_log.ts";
import type { StoreAddress } from "./parse_store_url.ts";
import { LockTimeout, PostgresSession } from "./session.ts";

/** A failure that took at least this long is not retried at once. */
const SLOW_FAILURE_MS = 1000;
/** How long that failure is then rethrown without a retry, so that queued requests do not each wait for a timeout. */
const BACKOFF_MS = 250;

/** A connection to a store that opens a session on first use, and opens another when that one is lost. */
export class PostgresLink {
  readonly address: StoreAddress;
  #session: PostgresSession | undefined;
  #opening: Promise<PostgresSession> | undefined;
  #backoff: { failure: Failure; untilMs: number } | undefined;
  #isClosed = false;

  constructor(address: StoreAddress) {
    this.address = address;
  }

  /**
   * Runs `work` on a session. If it fails, the session is ended, which rolls back any transaction. Its first round trip
   * must commit nothing, since that is sent again if the session turns out to have died while it was idle.
   * @throws {Failure} `store_unavailable`, naming the store.
   */
  async use<T>(work: (session: PostgresSession) => Promise<T>): Promise<T> {
    if (this.#isClosed) throw closedFailure();
    const startMs = performance.now();
    if (this.#backoff !== undefined && startMs < this.#backoff.untilMs) throw this.#backoff.failure;
    const reused = this.#session?.isOver ? undefined : this.#session;
    const answersBefore = reused?.answerCount;
    let session = reused;
    try {
      session ??= await (this.#opening ??= this.#open());
      return await work(session);
    } catch (error) {
      await session?.close();
      if (isBug(error)) throw error;
      const wasSlow = performance.now() - startMs >= SLOW_FAILURE_MS;
      const wasDead = reused !== undefined && reused.answerCount === answersBefore && !wasSlow;
      if (wasDead || (error instanceof LockTimeout && await this.#freeLock())) return await this.use(work);
      const failure = error instanceof Failure
        ? error
        : new Failure("store_unavailable", `the store ${this.address.name} failed: ${messageOf(error)}`);
      if (wasSlow) this.#backoff = { failure, untilMs: performance.now() + BACKOFF_MS };
      throw failure;
    }
  }

  /** Closes the link permanently. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#opening?.catch(() => {});
    await this.#session?.close();
  }

  /**
   * Ends a stalled session that has the lock, and returns whether there was one. Errors are ignored, so that the caller
   * reports the original timeout.
   */
  #freeLock(): Promise<boolean> {
    return (this.#opening ??= this.#open()).then((session) => session.endStalledHolder()).catch(() => false);
  }

  async #open(): Promise<PostgresSession> {
    try {
      await this.#session?.close();
      return this.#session = await PostgresSession.open(this.address);
    } finally {
      this.#opening = undefined;
    }
  }
}

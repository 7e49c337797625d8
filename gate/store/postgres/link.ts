import { Failure, isBug, messageOf } from "../../../host/failure.ts";
import { closedFailure } from "../../../host/failure_log.ts";
import type { StoreAddress } from "./parse_store_url.ts";
import { LockTimeout, PostgresSession } from "./session.ts";

/** A failure that took this long is not tried again at once. */
const SLOW_FAILURE_MS = 1000;
/** How long it is then repeated without trying, so that those who queued behind it do not each wait in turn. */
const REST_MS = 250;

/** The way to a store: a session that is made when it is needed, and made again when it has been lost. */
export class PostgresLink {
  readonly address: StoreAddress;
  #session: PostgresSession | undefined;
  #opening: Promise<PostgresSession> | undefined;
  #resting: { failure: Failure; untilMs: number } | undefined;
  #isClosed = false;

  constructor(address: StoreAddress) {
    this.address = address;
  }

  /**
   * Runs `work` on a session. If it fails, the session is ended, which undoes any transaction. Its first round trip
   * must commit nothing, since that is sent again if the session turns out to have died while it was idle.
   * @throws {Failure} `store_unavailable`, naming the store.
   */
  async use<T>(work: (session: PostgresSession) => Promise<T>): Promise<T> {
    if (this.#isClosed) throw closedFailure();
    const startMs = performance.now();
    if (this.#resting !== undefined && startMs < this.#resting.untilMs) throw this.#resting.failure;
    const kept = this.#session?.isOver ? undefined : this.#session;
    const answersBefore = kept?.answerCount;
    let session = kept;
    try {
      session ??= await (this.#opening ??= this.#open());
      return await work(session);
    } catch (error) {
      await session?.close();
      if (isBug(error)) throw error;
      const wasSlow = performance.now() - startMs >= SLOW_FAILURE_MS;
      const wasDead = kept !== undefined && kept.answerCount === answersBefore && !wasSlow;
      if (wasDead || (error instanceof LockTimeout && await this.#freeLock())) return await this.use(work);
      const failure = error instanceof Failure
        ? error
        : new Failure("store_unavailable", `the store ${this.address.name} failed: ${messageOf(error)}`);
      if (wasSlow) this.#resting = { failure, untilMs: performance.now() + REST_MS };
      throw failure;
    }
  }

  /** Ends it for good. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#opening?.catch(() => {});
    await this.#session?.close();
  }

  /** If this fails too, the timeout is still the thing to report. */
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

import { Failure, messageOf } from "../../../host/failure.ts";
import type { StoreAddress } from "./parse_store_url.ts";
import { Session } from "./session.ts";

/** A failure that took this long is not tried again at once. */
const SLOW_FAILURE_MS = 1000;
/** How long it is then repeated without trying, so that those who queued behind it do not each wait in turn. */
const REST_MS = 250;

/** The way to a store: a session that is made when it is needed, and made again when it has been lost. */
export class Link {
  readonly address: StoreAddress;
  #session: Session | undefined;
  #opening: Promise<Session> | undefined;
  #resting: { failure: Failure; untilMs: number } | undefined;

  constructor(address: StoreAddress) {
    this.address = address;
  }

  /**
   * Runs `work` on a session. If it fails, the session is ended, which undoes any transaction.
   * @throws {Failure} `store_unavailable`, naming the store.
   */
  async use<T>(work: (session: Session) => Promise<T>): Promise<T> {
    const startMs = performance.now();
    if (this.#resting !== undefined && startMs < this.#resting.untilMs) throw this.#resting.failure;
    let session = this.#session;
    try {
      if (session === undefined || session.isOver) session = await (this.#opening ??= this.#open());
      return await work(session);
    } catch (error) {
      await session?.close();
      const failure = error instanceof Failure
        ? error
        : new Failure("store_unavailable", `the store ${this.address.name} failed: ${messageOf(error)}`);
      const nowMs = performance.now();
      if (nowMs - startMs >= SLOW_FAILURE_MS) this.#resting = { failure, untilMs: nowMs + REST_MS };
      throw failure;
    }
  }

  async close(): Promise<void> {
    await this.#opening?.catch(() => {});
    await this.#session?.close();
  }

  async #open(): Promise<Session> {
    try {
      await this.#session?.close();
      return this.#session = await Session.open(this.address);
    } finally {
      this.#opening = undefined;
    }
  }
}

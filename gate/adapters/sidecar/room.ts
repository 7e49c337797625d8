// Shares the sidecar's memory among callers, so that none can use it up.
import { sleep } from "../../../host/clock.ts";
import { collectGarbage } from "../../../host/collect_garbage.ts";
import { MAX_JSON_VALUES } from "../../../seal/json.ts";

/** The approximate memory of one parsed value, including its copy for the rules. */
const VALUE_BYTES = 128;
/** The approximate fixed memory of any request. */
const REQUEST_BYTES = 4096;

const MB = 1 << 20;
/** While requests are queued, a room admits them for `WORK_MS`, then pauses for `REST_MS`. */
const WORK_MS = 25;
const REST_MS = 3;
const MAX_GARBAGE_BYTES = 40 * MB;
/** Long enough for the ordinary requests that waited behind a heavy one to be read, committed and answered. */
const PAUSE_BEFORE_GC_MS = 25;

/** Releases reserved memory. Calls after the first do nothing. */
export type Release = () => void;

interface Waiter {
  readonly weight: number;
  enter(release: Release): void;
}

/** Estimates the memory that a body takes as text, as parsed values and in canonical form. */
export function weigh(bytes: number, values: number = Math.min(bytes / 2, MAX_JSON_VALUES)): number {
  return REQUEST_BYTES + 3 * bytes + VALUE_BYTES * Math.ceil(values);
}

/**
 * A memory budget that owners share. An owner may reserve more only if at least its new total stays free for others.
 */
export class Room {
  readonly #maxWeight: number;
  #free: number;
  readonly #held = new Map<string, number>();
  /** Each owner's queue, in the order in which the owners get their turn. */
  readonly #waiting = new Map<string, Waiter[]>();
  #restAtMs: number | undefined;
  #resumeTimer: ReturnType<typeof setTimeout> | undefined;

  /** A request that is heavier than `maxWeight` counts as that much. */
  constructor(capacity: number, maxWeight = Infinity) {
    this.#free = capacity;
    this.#maxWeight = maxWeight;
  }

  /** Reserves memory now, or returns undefined if there is not enough or others are waiting. */
  tryTake(owner: string, weight: number): Release | undefined {
    return this.#waiting.size === 0 ? this.#take(owner, weight) : undefined;
  }

  /** Calls `enter` when it is the owner's turn, which may be at once. Returns a function that cancels the wait. */
  wait(owner: string, weight: number, enter: (release: Release) => void): () => void {
    const waiter = { weight, enter };
    const queue = this.#waiting.get(owner) ?? [];
    this.#waiting.set(owner, queue);
    if (queue.push(waiter) === 1) this.#admit();
    return () => {
      if (!queue.includes(waiter)) return;
      queue.splice(queue.indexOf(waiter), 1);
      if (queue.length === 0) this.#waiting.delete(owner);
      this.#admit();
    };
  }

  /** Briefly pauses the queues of owners that already have memory, so that the event loop can read other requests. */
  rest(): void {
    if (this.#waiting.size === 0) return;
    this.#restAtMs = 0;
    clearTimeout(this.#resumeTimer);
    this.#resumeTimer = setTimeout(() => {
      this.#resumeTimer = this.#restAtMs = undefined;
      this.#admit();
    }, REST_MS);
  }

  #take(owner: string, asked: number): Release | undefined {
    let weight = Math.min(asked, this.#maxWeight);
    const held = this.#held.get(owner) ?? 0;
    if (held + 2 * weight > this.#free) return undefined;
    this.#held.set(owner, held + weight);
    this.#free -= weight;
    return () => {
      if (weight === 0) return;
      const left = (this.#held.get(owner) ?? 0) - weight;
      if (left > 0) this.#held.set(owner, left);
      else this.#held.delete(owner);
      this.#free += weight;
      weight = 0;
      if (this.#waiting.size === 0) return;
      // Pause regularly: under constant load, the runtime polls its sockets only once in dozens of commits.
      if (this.#waiting.has(owner) && performance.now() > (this.#restAtMs ??= performance.now() + WORK_MS)) this.rest();
      else this.#admit();
    };
  }

  /**
   * Admits the waiters that fit, one per owner in turn. While an owner with no memory waits, the others get no more.
   */
  #admit(): void {
    const entered: [Waiter, Release][] = [];
    for (let count = -1; count < entered.length;) {
      count = entered.length;
      const owners = [...this.#waiting];
      const unserved = owners.filter(([owner]) => !this.#held.has(owner));
      for (const [owner, queue] of unserved.length > 0 || this.#resumeTimer !== undefined ? unserved : owners) {
        const [waiter] = queue;
        const release = waiter && this.#take(owner, waiter.weight);
        if (waiter === undefined || release === undefined) continue;
        entered.push([waiter, release]);
        queue.shift();
        this.#waiting.delete(owner);
        if (queue.length > 0) this.#waiting.set(owner, queue);
      }
    }
    for (const [waiter, release] of entered) waiter.enter(release);
  }
}

/** The rooms of one sidecar. They are separate, so that slow uploads and held calls delay no ordinary request. */
export class Rooms {
  /** For ordinary requests, from when they have arrived until they are answered or held. */
  readonly ordinary = new Room(32 * MB);
  /** For the bytes of large requests as they arrive. Two owners can each upload the largest request at once. */
  readonly upload = new Room(48 * MB, 16 * MB);
  /** For large requests once they have arrived. The heaviest run one at a time. */
  readonly large = new Room(96 * MB, 48 * MB);
  /** For calls that wait for a person. */
  readonly held = new Room(144 * MB);
  #garbageBytes = 0;

  /**
   * Collects garbage before a request of this weight is parsed, if earlier requests have left enough of it. V8 would
   * otherwise wait until the heap had doubled.
   */
  async collect(weight: number): Promise<void> {
    if ((this.#garbageBytes += weight) < MAX_GARBAGE_BYTES) return;
    this.#garbageBytes = 0;
    await sleep(PAUSE_BEFORE_GC_MS);
    collectGarbage();
  }
}

// Determines who a log's operator is, and so which of its rotations and definitions are trusted.
import type { RunLog } from "../log/run_log.ts";
import { type KeyRecord, OPERATOR, type TrustRoots } from "../model/key_record.ts";

/**
 * Why a record is trusted. The operator `signed` it, or `adopted` it at the upgrade, or it is `old`: unsigned, in a log
 * that has not been upgraded yet.
 */
export type TrustBasis = "signed" | "adopted" | "old";

/** The operator's keys over time, computed from one state of a log and a set of trust roots. */
export class Authority {
  /** The operator's key according to the log: that of its last trusted rotation, or else the first that it names. */
  readonly current: string | undefined;
  /** Whether the operator is known from outside the log. */
  readonly isRooted: boolean;
  readonly #isOld: boolean;
  /** Each of the operator's keys, and the seq from which it is no longer trusted. */
  readonly #until = new Map<string, number>();
  readonly #counted = new Set<number>();
  readonly #adopted = new Map<string, unknown>();

  constructor(log: RunLog, roots: TrustRoots = log.roots()) {
    const own = log.keyRecords.filter(({ agent }) => agent === OPERATOR);
    const signed = log.keyRecords.flatMap(({ seq, agent, key, operator }) =>
      operator !== undefined || agent === OPERATOR ? { seq, key: operator ?? key } : []
    );
    const first = [log.firstOperatorSeal ?? [], signed[0] ?? []].flat().sort((left, right) => left.seq - right.seq)[0]
      ?.key;
    this.isRooted = roots.keys.length > 0;
    this.#isOld = first === undefined && !roots.isUpgraded;
    for (const { key, retiredAtSeq = Infinity } of roots.keys) this.#until.set(key, retiredAtSeq);
    if (!this.isRooted && first !== undefined) this.#until.set(first, Infinity);

    // Apply retirements first, so that a retired key authorises nothing. Then trust each key that a trusted key
    // replaced, up to where it was replaced, and read the records again with those keys.
    this.#follow(own, first);
    for (const { seq, key, retires, isInPlace } of own.toReversed()) {
      if (isInPlace && this.counts(key, seq)) retires.forEach((old) => this.#until.getOrInsert(old, seq));
    }
    this.current = this.#follow(own, first);
  }

  /** Applies the operator's own `key` records in order, and returns the key that they end with. */
  #follow(records: readonly KeyRecord[], current: string | undefined): string | undefined {
    for (const { seq, key, retires, isInPlace, operator = "", adopts = {} } of records) {
      if (!isInPlace || !(this.counts(key, seq) || this.counts(operator, seq))) continue;
      this.#counted.add(seq);
      for (const old of [...retires, operator, current ?? ""]) {
        if (old !== key && this.counts(old, seq)) this.#until.set(old, seq);
      }
      this.#until.getOrInsert(key, Infinity);
      current = key;
      for (const [at, hash] of Object.entries(adopts)) this.#adopted.set(at, hash);
    }
    return current;
  }

  /** Returns whether a key is trusted as the operator's at a position in the log, or now. */
  counts(key: string, seq: number = Number.MAX_SAFE_INTEGER): boolean {
    return seq < (this.#until.get(key) ?? 0);
  }

  /** Returns the keys that are trusted now. */
  liveKeys(): string[] {
    return [...this.#until.keys()].filter((key) => this.counts(key));
  }

  /** Returns why a record that the operator has not signed is still trusted, or `undefined` if it is not. */
  basisOfUnsigned({ seq, hash }: { seq: number; hash: string }): TrustBasis | undefined {
    return this.#adopted.get(String(seq)) === hash ? "adopted" : this.#isOld ? "old" : undefined;
  }

  /** Returns why a `key` record is trusted, or `undefined` if it is not. */
  basisOf(record: KeyRecord): TrustBasis | undefined {
    const { seq, agent, operator = "", isInPlace } = record;
    const isSigned = agent === OPERATOR ? this.#counted.has(seq) : isInPlace && this.counts(operator, seq);
    return isSigned ? "signed" : agent === OPERATOR ? undefined : this.basisOfUnsigned(record);
  }
}

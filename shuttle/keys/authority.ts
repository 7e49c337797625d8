// Who a log's operator is, and so which of its rotations and definitions count.
import type { RunLog } from "../log/run_log.ts";
import { type KeyRecord, OPERATOR, type TrustRoots } from "../model/key_record.ts";

/**
 * Why a record counts. The operator `signed` it, or `adopted` it at the upgrade, or it is `old`: unsigned, in a log that
 * has not been upgraded yet.
 */
export type Standing = "signed" | "adopted" | "old";

/** The operator of one state of a log, as seen from some roots. */
export class Authority {
  /** The operator's key by the log alone: that of its last counted rotation, or else the first that it names. */
  readonly current: string | undefined;
  /** Whether the operator is known from outside the log. */
  readonly isRooted: boolean;
  readonly #isOld: boolean;
  /** Each of the operator's keys, and the seq from which it no longer counts. */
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

    // Retirements come first, so that a retired key speaks for nothing. A trusted key then speaks for the keys that it
    // replaced, up to where it replaced them, and their own records are read again in that light.
    this.#follow(own, first);
    for (const { seq, key, retires, isInPlace } of own.toReversed()) {
      if (isInPlace && this.counts(key, seq)) retires.forEach((old) => this.#until.getOrInsert(old, seq));
    }
    this.current = this.#follow(own, first);
  }

  /** Applies the operator's own `key` records in order, and gives the key that they end with. */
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

  /** Whether a key is the operator's at a place in the log, or now. */
  counts(key: string, seq: number = Number.MAX_SAFE_INTEGER): boolean {
    return seq < (this.#until.get(key) ?? 0);
  }

  /** The keys that count now. */
  liveKeys(): string[] {
    return [...this.#until.keys()].filter((key) => this.counts(key));
  }

  /** Why a record that the operator has not signed still counts, if it does. */
  standingOfUnsigned({ seq, hash }: { seq: number; hash: string }): Standing | undefined {
    return this.#adopted.get(String(seq)) === hash ? "adopted" : this.#isOld ? "old" : undefined;
  }

  /** Why a `key` record counts, if it does. */
  standingOf(record: KeyRecord): Standing | undefined {
    const { seq, agent, operator = "", isInPlace } = record;
    const isSigned = agent === OPERATOR ? this.#counted.has(seq) : isInPlace && this.counts(operator, seq);
    return isSigned ? "signed" : agent === OPERATOR ? undefined : this.standingOfUnsigned(record);
  }
}

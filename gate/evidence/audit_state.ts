// Checks the stored state against the evidence. See model/authority.ts for what is noted, and why that is enough.
import { Failure } from "../../host/failure.ts";
import { CHECKED_KINDS, DAMAGED, digestStored, rowDigest, rowKey, splitRowKey } from "../model/authority.ts";
import { eventsOf, type GateEvent } from "../model/events.ts";
import { GATE_ROW, grantId, type Kind, ownerOf, type Row } from "../model/rows.ts";
import type { StoredText } from "../store/backend.ts";
import { firstGateDigest } from "../store/baseline.ts";
import type { Ledger } from "../store/ledger.ts";
import type { StoreReader } from "../store/store.ts";

/** Called with each problem. `identity` distinguishes it from other problems that have the same text. */
export type OnProblem = (problem: string, identity?: string) => void;

const ROWS_PER_READ = 1024;

/**
 * Checks a store's rows against the row notes in its evidence. Its memory grows with the rows, not with the records.
 */
export class StateCheck {
  /** For each row, `DIGEST SEQ`: what it should be, and the record that says so. */
  readonly expected: Map<string, string> = new Map();
  /** Rows that were permanently ended before the store began to note changes, with the record that ended each. */
  readonly ended: Map<string, string> = new Map();
  readonly #onProblem: OnProblem;
  #hasNotes: boolean;

  /** `isResumed` means that the caller will fill `expected` and `ended` from an earlier audit's saved state. */
  constructor(storeId: string, onProblem: OnProblem, isResumed = false) {
    this.#onProblem = onProblem;
    this.#hasNotes = isResumed;
    this.expected.set(rowKey("gate", GATE_ROW), `${firstGateDigest(storeId)} 0`);
  }

  /** Processes the next event. */
  onEvent(event: GateEvent): void {
    const { seq, kind, payload: { rows } } = event;
    this.#hasNotes ||= rows !== undefined;
    if (!this.#hasNotes) this.#noteEnding(event);
    // A backup contains no reviews.
    if (kind === "restore") {
      for (const key of this.expected.keys()) if (key.startsWith("review ")) this.expected.delete(key);
    }
    for (const [key, before, after] of rows ?? []) {
      this.#compare(key, before);
      if (after !== null) this.expected.set(key, `${after} ${seq}`);
      else this.expected.delete(key), this.ended.delete(key);
    }
  }

  /**
   * Compares a store's rows with the events up to `seq`, and with any that are committed meanwhile. Call it last. Where
   * a kind has more than `maxRows`, it compares only a range of that many, chosen at random.
   */
  async compareWith(store: StoreReader, seq: number, maxRows = Infinity): Promise<void> {
    const idsOf = new Map<string, string[]>();
    for (const { kind, id } of this.expected.keys().map(splitRowKey)) idsOf.getOrInsert(kind, []).push(id);
    const suspects: { kind: Kind; id: string }[] = [];
    for (const kind of CHECKED_KINDS) {
      const { ids, afterId, lastId } = someRange(idsOf.get(kind) ?? [], maxRows);
      const unseen = new Set(ids);
      for await (const stored of store.reports.storedRows(kind, afterId)) {
        if (lastId !== undefined && stored.id > lastId) break;
        unseen.delete(stored.id);
        if (this.#isSuspect(kind, stored)) suspects.push({ kind, id: stored.id });
      }
      // Backups and retired stores have their reviews erased, and a review that is gone approves nothing.
      for (const id of kind === "review" ? [] : unseen) suspects.push({ kind, id });
    }
    // The scan is not a snapshot, so each suspect is read again together with the head that it should agree with.
    for (let at = 0; at < suspects.length; at += ROWS_PER_READ) {
      const some = suspects.slice(at, at + ROWS_PER_READ);
      const now = await store.read((ledger) => ({ ...ledger.head, digests: some.map((row) => digestIn(ledger, row)) }));
      for await (const event of eventsOf(store.reports.evidence({ afterSeq: seq }))) {
        if (event.seq > now.seq) break;
        if (event.seq > seq) this.onEvent(event);
      }
      seq = now.seq;
      some.forEach(({ kind, id }, index) => this.#compare(rowKey(kind, id), now.digests[index] ?? null));
    }
  }

  /** Reports what is plainly wrong with a stored row, and returns whether it differs from what the events expect. */
  #isSuspect(kind: Kind, { id, owner, json }: StoredText): boolean {
    const { digest, row } = digestStored(kind, id, json);
    if (row === undefined) {
      this.#onProblem(`the stored ${kind} '${id}' is damaged`);
      return false;
    }
    const isExpected = this.expected.get(rowKey(kind, id))?.startsWith(`${digest} `);
    if (isExpected) this.#checkEnding(kind, row);
    if (ownerOf(kind, row) !== owner) {
      this.#onProblem(`the stored ${kind} '${id}' is filed under the wrong owner, which hides it from controls`);
    }
    return !isExpected;
  }

  #compare(key: string, found: string | null): void {
    const expected = this.expected.get(key);
    if (expected === undefined ? found === null : expected.startsWith(`${found} `)) return;
    const { kind, id } = splitRowKey(key);
    const what = expected === undefined ? "added" : found === null ? "deleted" : "changed";
    const when = expected === undefined ? "" : `, after record ${expected.split(" ")[1]}`;
    this.#onProblem(`the stored ${kind} '${id}' was ${what} outside the gate${when}`, `${key} ${expected} ${found}`);
  }

  /**
   * Remembers kills, revocations and used grants from before rows were noted. An upgrade notes rows as it finds them,
   * but these changes are permanent and so can still be checked.
   */
  #noteEnding({ seq, kind, payload }: GateEvent): void {
    const end = (row: Kind, id: string): unknown => this.ended.set(rowKey(row, id), String(seq));
    if (kind === "kill") end("lease", payload.agent_id);
    else if (kind === "action_consume" || kind === "action_revoke") {
      end("grant", grantId(payload.agent_id, payload.nonce));
    } else if (kind === "credential_revoke" || kind === "supervisor_credential_revoke") {
      end("credential", payload.credential_id);
    }
  }

  #checkEnding(kind: Kind, row: Row): void {
    const seq = this.ended.get(rowKey(kind, row.id));
    if (seq === undefined) return;
    const hasEnded = Reflect.get(row, "state") === "killed" ||
      (Reflect.get(row, "revokedAt") ?? Reflect.get(row, "usedAt"));
    if (!hasEnded) {
      this.#onProblem(`the stored ${kind} '${row.id}' is in force, though record ${seq} ended it for good`);
    }
  }
}

/** Splits ids into ranges of `size`, and picks one at random. The first and last ranges are open at their ends. */
function someRange(all: string[], size: number): { ids: string[]; afterId?: string; lastId?: string } {
  if (all.length <= size) return { ids: all };
  const start = Math.floor(Math.random() * Math.ceil(all.length / size)) * size;
  const ids = all.sort().slice(start, start + size);
  return { ids, afterId: all[start - 1], lastId: start + size < all.length ? ids.at(-1) : undefined };
}

function digestIn(ledger: Ledger, { kind, id }: { kind: Kind; id: string }): string | null {
  try {
    return rowDigest(kind, ledger.get(kind, id));
  } catch (error) {
    if (error instanceof Failure) return DAMAGED;
    throw error;
  }
}

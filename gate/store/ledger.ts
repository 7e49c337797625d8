import { Failure } from "../../host/failure.ts";
import { DAMAGED, isChecked, type RowNote } from "../model/authority.ts";
import type { EventKind, PayloadOf } from "../model/events.ts";
import type { JournalRow } from "../model/journal.ts";
import type { Moment } from "../model/lease.ts";
import { type EvidenceBlock, genesis, hashRecord, type Head, type Payload } from "../model/record.ts";
import { GATE_ROW, type Kind, ownerOf, type Row } from "../model/rows.ts";
import type { Changes, RowChange, Source } from "./backend.ts";
import { type Prior, UnnotedRows } from "./unnoted_rows.ts";

/** The store as a batch of requests sees it: the committed rows, plus the changes made so far in the batch. */
export class Ledger implements Moment {
  readonly now: number;
  readonly nowMs: number;
  readonly idleSecs: number;
  /** Who is acting, for evidence: `user:NAME`, `token` or `credential:ID`. */
  actor = "";
  readonly #source: Source;
  readonly #changed = new Map<Kind, Map<string, Row | undefined>>();
  /** The ids of the rows that have been put, by kind and owner. */
  readonly #putIds = new Map<string, Set<string>>();
  readonly #records: EvidenceBlock[] = [];
  readonly #journal: JournalRow[] = [];
  readonly #undo: (() => void)[] = [];
  readonly #unnoted = new UnnotedRows((kind, id) => {
    const changed = this.#changed.get(kind);
    return changed?.has(id) ? changed.get(id) : this.#prior(kind, id);
  });

  constructor(source: Source, idleSecs: number) {
    this.#source = source;
    this.nowMs = source.nowMs;
    this.now = Math.floor(source.nowMs / 1000);
    this.idleSecs = idleSecs;
  }

  /** The row about the store itself. */
  get gate(): Row<"gate"> {
    const row = this.get("gate", GATE_ROW);
    if (row === undefined) {
      throw new Failure("store_unavailable", "the store has lost its id; restore it from a backup");
    }
    return row;
  }

  /** The last evidence record. */
  get head(): Head {
    return this.#records.at(-1) ?? this.#source.head() ?? genesis(this.gate.storeId);
  }

  get<K extends Kind>(kind: K, id: string): Row<K> | undefined {
    const changed = this.#changed.get(kind);
    // Each map holds rows of its own kind only.
    return changed?.has(id) ? changed.get(id) as Row<K> | undefined : this.#source.row(kind, id);
  }

  /** The rows that have this owner, in order of id: a lease's children, an agent's reviews, a secret's credential. */
  owned<K extends Kind>(kind: K, owner: string): Row<K>[] {
    return this.ownedIds(kind, owner).flatMap((id) => this.get(kind, id) ?? []).filter((row) =>
      ownerOf(kind, row) === owner
    );
  }

  /**
   * Returns the ids for {@link owned} without reading the rows. It may include a row that this batch has deleted or put
   * under another owner.
   */
  ownedIds(kind: Kind, owner: string): string[] {
    const ids = new Set(this.#source.ownedIds(kind, owner));
    // An undone put leaves its id in `#putIds`, so skip ids that are no longer changed. Such an id may be random, so
    // the source must not be asked for it, and it may now belong to another owner's row.
    for (const id of this.#putIds.get(`${kind} ${owner}`) ?? []) if (this.#changed.get(kind)?.has(id)) ids.add(id);
    return [...ids].sort();
  }

  put<K extends Kind>(kind: K, row: Row<K>): void {
    this.#set(kind, row.id, row);
  }

  /**
   * Like `put`, but the change is kept even if the request then throws. Use it for a fact that a refusal must not lose.
   */
  putRegardless<K extends Kind>(kind: K, row: Row<K>): void {
    this.#set(kind, row.id, row);
    this.#undo.pop();
  }

  delete(kind: Kind, id: string): void {
    this.#set(kind, id, undefined);
  }

  /**
   * Adds a record to the chain. Its class is `inferred` if it has `premises`, and otherwise `observed`. This fills in
   * `actor`, `ts`, `prev` and `rows`, the changes to authority so far. Put rows before calling it, because later
   * changes need an extra `state` record.
   */
  record<K extends EventKind>(kind: K, fields: PayloadOf<K>, premises: string[] = []): Head {
    return this.#append(kind, fields, { premises, rows: this.#unnoted.take() });
  }

  /** Adds an entry to the journal. */
  journal(row: JournalRow): void {
    this.#journal.push(row);
    this.#undo.push(() => this.#journal.pop());
  }

  /** Runs one request. If it throws, or `keep` is false, the next request sees none of its changes. */
  attempt<T>(request: (ledger: Ledger) => T, keep: boolean): T {
    const recordCount = this.#records.length;
    this.#undo.length = 0;
    let kept = false;
    try {
      const result = request(this);
      kept = keep;
      return result;
    } finally {
      if (!kept) {
        this.#records.length = recordCount;
        for (const undo of this.#undo.reverse()) undo();
      }
      this.#unnoted.endRequest({ isKept: kept });
      this.#noteRest();
    }
  }

  /** Everything to commit. */
  changes(): Changes {
    this.#noteRest();
    const rows: RowChange[] = [];
    for (const [kind, changed] of this.#changed) for (const [id, row] of changed) rows.push({ kind, id, row });
    const evidence: EvidenceBlock[] = [];
    for (const record of this.#records) {
      const last = evidence.at(-1);
      if (last === undefined || last.agentId !== record.agentId) evidence.push(record);
      else evidence[evidence.length - 1] = { ...record, lines: last.lines + record.lines };
    }
    return { rows, evidence, journal: this.#journal };
  }

  #append(kind: EventKind, payload: Payload, { premises, rows }: { premises: string[]; rows?: RowNote[] }): Head {
    const { seq: lastSeq, cid: prev } = this.head;
    payload.actor = this.actor;
    payload.prev = prev;
    payload.ts = this.now;
    if (rows !== undefined) payload.rows = rows;
    const { cid, line } = hashRecord({ seq: lastSeq + 1, kind, payload, premises });
    const block = { seq: lastSeq + 1, cid, agentId: payload.agent_id, lines: line };
    this.#records.push(block);
    return block;
  }

  #noteRest(): void {
    for (let rows; (rows = this.#unnoted.take()) !== undefined;) this.#append("state", {}, { premises: [], rows });
  }

  /** Reads a row as it was before this change, or `DAMAGED`. A damaged row can still be replaced. */
  #prior(kind: Kind, id: string): Prior {
    try {
      return this.#source.prior === undefined ? this.#source.row(kind, id) : this.#source.prior(kind, id);
    } catch (error) {
      if (error instanceof Failure) return DAMAGED;
      throw error;
    }
  }

  #set(kind: Kind, id: string, row: Row | undefined): void {
    const changed = this.#changed.get(kind) ?? new Map<string, Row | undefined>();
    this.#changed.set(kind, changed);
    const before = changed.get(id);
    if (isChecked(kind)) this.#unnoted.add({ kind, id, before: changed.has(id) ? before : this.#prior(kind, id) }, row);
    this.#undo.push(changed.has(id) ? () => changed.set(id, before) : () => changed.delete(id));
    changed.set(id, row);
    const owner = row && ownerOf(kind, row);
    if (owner === undefined) return;
    const key = `${kind} ${owner}`;
    this.#putIds.set(key, (this.#putIds.get(key) ?? new Set<string>()).add(id));
  }
}

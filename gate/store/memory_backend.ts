import type { Clock } from "../../host/clock.ts";
import type { EvidenceBlock } from "../model/record.ts";
import { type Kind, newGateRow, ownerOf, type Row } from "../model/rows.ts";
import type { Backend, Changes, RowChange, Source, StoredText, Subtree } from "./backend.ts";

/** A store that keeps no evidence and nothing on disk, for trying a policy out. */
export class MemoryBackend implements Backend {
  readonly #clock: Clock;
  readonly #tables = new Map<Kind, Map<string, Row>>();
  #undo: RowChange[] | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
    const row = newGateRow();
    this.#table("gate").set(row.id, row);
  }

  /** Runs `trial`, then undoes everything that it committed. */
  async undoing<T>(trial: () => Promise<T>): Promise<T> {
    this.#undo = [];
    try {
      return await trial();
    } finally {
      for (const change of this.#undo.reverse()) this.#write(change);
      this.#undo = undefined;
    }
  }

  commit(change: (source: Source) => Changes): Promise<void> {
    return this.snapshot((source) => {
      for (const { kind, id, row } of change(source).rows) {
        this.#undo?.push({ kind, id, row: this.#table(kind).get(id) });
        this.#write({ kind, id, row });
      }
    });
  }

  snapshot(look: (source: Source) => void): Promise<void> {
    return Promise.try(look, {
      nowMs: this.#clock(),
      head: () => undefined,
      row: (kind, id) => this.#table(kind).get(id),
      ownedIds: (kind, owner) => this.#sorted(kind).filter((row) => ownerOf(kind, row) === owner).map(({ id }) => id),
    });
  }

  async *rows<K extends Kind>(kind: K): AsyncGenerator<Row<K>> {
    yield* this.#sorted(kind);
  }

  storedRows(kind: Kind, afterId = ""): StoredText[] {
    return this.#sorted(kind).filter(({ id }) => id > afterId).map((row) => ({
      id: row.id,
      owner: ownerOf(kind, row),
      json: JSON.stringify(row),
    }));
  }

  async *evidence(): AsyncGenerator<EvidenceBlock> {}

  async *journal(): AsyncGenerator<never> {}

  erase(): Promise<number> {
    return Promise.resolve(0);
  }

  countSubtree(agentId: string, limit = Infinity): Promise<Subtree> {
    const children = Map.groupBy(this.#table("lease").values(), ({ parentId }) => parentId);
    const found = [this.#table("lease").get(agentId) ?? []].flat();
    for (const { id } of found) found.push(...children.get(id) ?? []);
    const counted = found.slice(0, limit);
    return Promise.resolve({ leases: counted.length, swarm: counted.filter((lease) => lease.swarmTaskId).length });
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  #write({ kind, id, row }: RowChange): void {
    if (row === undefined) this.#table(kind).delete(id);
    else this.#table(kind).set(id, row);
  }

  #sorted<K extends Kind>(kind: K): Row<K>[] {
    return [...this.#table(kind).values()].sort((one, other) => one.id < other.id ? -1 : 1);
  }

  #table<K extends Kind>(kind: K): Map<string, Row<K>> {
    const table = this.#tables.get(kind) ?? new Map<string, Row>();
    this.#tables.set(kind, table);
    // Each table holds rows of its own kind only.
    return table as Map<string, Row<K>>;
  }
}

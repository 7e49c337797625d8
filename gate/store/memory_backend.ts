import type { Clock } from "../../host/clock.ts";
import type { EvidenceBlock } from "../evidence/record.ts";
import type { Backend, Changes, Source } from "./backend.ts";
import { type Kind, newGateRow, ownerOf, type Row } from "./rows.ts";

/** A store that keeps no evidence and nothing on disk, for trying a policy out. */
export class MemoryBackend implements Backend {
  readonly #clock: Clock;
  #tables = new Map<Kind, Map<string, Row>>();

  constructor(clock: Clock) {
    this.#clock = clock;
    const row = newGateRow();
    this.#table("gate").set(row.id, row);
  }

  /** Gives a function that brings back the rows as they are now. */
  mark(): () => void {
    const copy = (tables: Map<Kind, Map<string, Row>>) =>
      new Map([...tables].map(([kind, rows]) => [kind, new Map(rows)]));
    const marked = copy(this.#tables);
    return () => void (this.#tables = copy(marked));
  }

  commit(change: (source: Source) => Changes): Promise<void> {
    return this.snapshot((source) => {
      for (const { kind, id, row } of change(source).rows) {
        if (row === undefined) this.#table(kind).delete(id);
        else this.#table(kind).set(id, row);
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

  async *evidence(): AsyncGenerator<EvidenceBlock> {}

  close(): Promise<void> {
    return Promise.resolve();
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

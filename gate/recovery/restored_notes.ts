// A restore keeps the later evidence but not all of its changes to the rows, so it notes how each row now differs from
// what that evidence says. It must not hide an edit to the backup: such a row is noted as it was found, so that an
// audit reports it.
import { CHECKED_KINDS, digestStored, isChecked, rowKey, type RowNote, splitRowKey } from "../model/authority.ts";
import { KINDS } from "../model/rows.ts";
import type { RowChange } from "../store/backend.ts";
import { baselineNote } from "../store/baseline.ts";
import type { SqliteTables } from "../store/sqlite/sqlite_tables.ts";

/** What is known of one row. */
interface Trail {
  /** Its digest in the backup. */
  readonly found: string | null;
  /** Its digest before the first later record that notes it, and after the last. */
  noted?: { readonly first: string | null; last: string | null };
}

/** Collects the row notes that one restore must record. */
export class RestoredNotes {
  readonly #tables: SqliteTables;
  /** Whether the backup is from before rows were noted, so that evidence does not say what it should contain. */
  readonly #isUnnoted: boolean;
  readonly #trails = new Map<string, Trail>();
  #sawNotes = false;

  constructor(tables: SqliteTables, { isUnnoted }: { isUnnoted: boolean }) {
    this.#tables = tables;
    this.#isUnnoted = isUnnoted;
  }

  /** Registers the notes of a later record, before it is replayed. */
  onNotes(notes: readonly RowNote[] = []): void {
    for (const [key, first, last] of notes) {
      this.#sawNotes = true;
      (this.#trail(key).noted ??= { first, last }).last = last;
    }
  }

  /** Registers changes, before they are written. */
  onChanges(changes: readonly RowChange[]): void {
    for (const { kind, id } of changes) if (isChecked(kind)) this.#trail(rowKey(kind, id));
  }

  /** Returns the notes to record. Reviews are left out, since the `restore` record itself says that they are gone. */
  finish(): RowNote[] {
    if (this.#isUnnoted) {
      const all = CHECKED_KINDS.flatMap((kind) =>
        Array.from(this.#tables.storedRows(kind), (row) => baselineNote(kind, row))
      );
      if (!this.#sawNotes) return all;
      for (const [key] of all) this.#trail(key);
    }
    return [...this.#trails].flatMap(([key, { found, noted }]): RowNote[] => {
      const matchesEvidence = this.#isUnnoted || noted?.first === found;
      const [before, after] = [matchesEvidence ? noted?.last ?? null : found, this.#digest(key)];
      const agrees = before === after && (matchesEvidence || noted === undefined);
      return agrees || key.startsWith("review ") ? [] : [[key, before, after]];
    });
  }

  #trail(key: string): Trail {
    return this.#trails.getOrInsertComputed(key, () => ({ found: this.#digest(key) }));
  }

  #digest(key: string): string | null {
    const { kind: name, id } = splitRowKey(key);
    const kind = KINDS.find((kind) => kind === name);
    const json = kind && this.#tables.rowJson(kind, id);
    return kind === undefined || json === undefined ? null : digestStored(kind, id, json).digest;
  }
}

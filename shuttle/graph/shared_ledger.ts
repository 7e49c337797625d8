// Stores a server's export ledger in a shared log's notes: one note for the position, and one for each refusal.
import { DatabaseSync } from "node:sqlite";
import { unlessMissing } from "../../host/failure.ts";
import { EMBEDDED } from "./destination.ts";

/** Returns the prefix of the names of one destination's notes. The space ends the URL, which cannot contain one. */
export const ledgerPrefix = (destination: string): string => `export ${destination} `;

function notesOf(db: DatabaseSync): Map<string, string> {
  const rows = (table: string) => db.prepare(`SELECT * FROM ${table} WHERE destination != ?`).all(EMBEDDED);
  return new Map([
    ...rows("positions").map((row) => ledgerNote({ ...row, upstream: 0 })),
    ...rows("quarantine").map(ledgerNote),
  ]);
}

/** One row as a note. */
export function ledgerNote(row: Record<string, unknown>): [name: string, text: string] {
  return [`${ledgerPrefix(String(row.destination))}${row.seq ?? "position"}`, JSON.stringify(row)];
}

/** Fills an empty ledger from notes. */
export function loadNotes(db: DatabaseSync, notes: Iterable<string>): void {
  const position = db.prepare("INSERT INTO positions VALUES (:destination, :store, :records, :head, :upstream)");
  const refusal = db.prepare("INSERT INTO quarantine VALUES (:destination, :seq, :month, :type, :name, :error)");
  for (const text of notes) {
    const row = JSON.parse(text);
    ("seq" in row ? refusal : position).run(row);
  }
}

/**
 * Returns the notes that copy a state directory's ledger to a shared log. The embedded graph's rows stay on this host.
 */
export function ledgerNotes(stateDir: string): Map<string, string> {
  const path = `${stateDir}/export.db`;
  if (unlessMissing(() => Deno.statSync(path)) === undefined) return new Map();
  using db = new DatabaseSync(path);
  return db.prepare("SELECT 1 FROM sqlite_schema").get() === undefined ? new Map() : notesOf(db);
}

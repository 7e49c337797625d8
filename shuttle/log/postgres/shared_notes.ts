import type { SharedNotes } from "../run_log.ts";
import { type Database, select } from "./database.ts";

const READ =
  "SELECT name, text FROM run_notes WHERE name >= $1::text AND name < $1::text || chr(1114111) ORDER BY name";
const WRITE = `
  WITH change AS (SELECT * FROM unnest($1::text[], $2::text[]) c(name, text)),
  put AS (INSERT INTO run_notes SELECT * FROM change WHERE text IS NOT NULL ON CONFLICT (name) DO UPDATE SET text = excluded.text)
  DELETE FROM run_notes WHERE name = ANY (ARRAY(SELECT name FROM change WHERE text IS NULL))`;
const CLAIM =
  "INSERT INTO run_notes VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET text = run_notes.text RETURNING text";

/** Returns the notes of a shared log. Each write is one statement, and is safe to send twice. */
export function sharedNotes(db: Database, frozen: () => string | undefined): SharedNotes {
  return {
    frozen,
    read: async (prefix) => new Map(await select<[string, string]>(db, READ, prefix)),
    async write(changes) {
      if (changes.size === 0) return;
      await db.open({ create: true });
      await select(db, WRITE, [...changes.keys()], [...changes.values()]);
    },
    async claim(name, text) {
      await db.open({ create: true });
      return String((await select(db, CLAIM, name, text))[0]?.[0]);
    },
  };
}

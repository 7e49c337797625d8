import { gathered } from "../../../host/gathered.ts";
import type { Entry } from "../../model/record.ts";
import type { RunIndex, SeedPlace, SharedNotes, StoredRun } from "../run_log.ts";
import { parseLine } from "../scan_lines.ts";
import { type Database, select, storable } from "./database.ts";
import { rememberRuns } from "./line_rows.ts";

const RUNS_PER_READ = 64;
const PAGE_LINES = 256;
const linesOf = (run: string, afterSeq: string): string =>
  `SELECT seq::float8, text FROM run_lines WHERE run = ${run} AND seq > ${afterSeq} ORDER BY run_lines.seq LIMIT ${PAGE_LINES}`;
// OFFSET 0 keeps each subquery a look-up by key, whatever the planner estimates the table's size to be.
const FIND = `SELECT wanted, records, head, fresh, line.* FROM unnest($1::text[]) wanted,
  LATERAL (SELECT records, head, fresh FROM runs WHERE id = wanted OFFSET 0) run LEFT JOIN LATERAL (${
  linesOf("wanted", "-1")
}) line ON true`;
const MARKS = "SELECT (SELECT mark FROM runs WHERE id = wanted) FROM unnest($1::text[]) wanted";
const SEEDS = "SELECT (SELECT text FROM run_notes WHERE name = wanted) FROM unnest($1::text[]) wanted";

/** Returns a function that reads a run with all its records. Concurrent calls share a round trip. */
export function runFinder(db: Database): (id: string) => Promise<StoredRun | undefined> {
  type Row = [id: string, records: number, head: string | null, fresh: boolean, seq: number, text: string | null];
  const firstPage = gathered(async (ids: string[]) => {
    const found = Map.groupBy(await select<Row>(db, FIND, [...new Set(ids)]), ([id]) => id);
    return ids.map((id) => found.get(id));
  }, RUNS_PER_READ);
  return async (id) => {
    const rows = await firstPage(storable(id));
    if (rows?.[0] === undefined) return undefined;
    const [, records, head, checked] = rows[0];
    const entries: Entry[] = [];
    for (let page = rows.flatMap(([, , , , seq, text]) => text === null ? [] : [[seq, text] as const]);;) {
      for (const [seq, text] of page) entries.push({ seq, record: parseLine(text) });
      if (page.length < PAGE_LINES) break;
      page = await select<[number, string]>(
        db,
        linesOf("$1::text", "$2::bigint"),
        storable(id),
        entries.at(-1)?.seq ?? 0,
      );
    }
    return { entries, remembered: head === null ? undefined : { records, head, checked } };
  };
}

/** Returns the {@link RunIndex} of a shared log. */
export function sharedRuns(db: Database, notes: SharedNotes): RunIndex {
  const count = async (where: string): Promise<number> =>
    Number((await select(db, `SELECT count(*) FROM runs WHERE ${where}`))[0]?.[0] ?? 0);
  const markOf = gathered(async (ids: string[]) => {
    const marks = await select<[string | null]>(db, MARKS, ids.map(storable));
    return ids.map((_, at) => marks[at]?.[0] ?? undefined);
  }, PAGE_LINES);
  const seedNote = ({ run, step }: SeedPlace): string => `seed ${JSON.stringify([run, step])}`;
  return {
    markOf,
    has: async (run) => await markOf(run) !== undefined,
    async list({ open, waiting, workflow, window }, from, limit) {
      const sql = `SELECT summary FROM runs WHERE id >= $1::text AND summary IS NOT NULL
        ${open || waiting ? "AND NOT finished" : ""} ${waiting ? "AND waiting" : ""}
        AND workflow = coalesce($2::text, workflow) AND ($3::text IS NULL OR month = $3::text) ORDER BY id LIMIT ${limit}`;
      const values = [from, workflow, window].map((name) => name === undefined ? null : storable(name));
      return (await select<[string]>(db, sql, ...values)).map(([summary]) => JSON.parse(summary));
    },
    countOpen: () => count("NOT finished"),
    stale: async (limit) => (await select<[string]>(db, `SELECT id FROM runs WHERE NOT fresh LIMIT ${limit}`)).flat(),
    countStale: () => count("NOT fresh"),
    remember: async (runs) => void await select(db, ...rememberRuns(runs)),
    async seedIds(places) {
      const found = places.length === 0 ? [] : await select<[string | null]>(db, SEEDS, places.map(seedNote));
      return places.map((place, at) => {
        const { visit, id } = JSON.parse(found[at]?.[0] ?? "{}");
        return visit === place.visit ? id : undefined;
      });
    },
    rememberSeed: (place, id) => notes.write(new Map([[seedNote(place), JSON.stringify({ visit: place.visit, id })]])),
  };
}

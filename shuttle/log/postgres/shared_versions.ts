import { isDefineRecord } from "../../model/record.ts";
import { toWorkflow, type Workflow } from "../../model/workflow.ts";
import type { Versions } from "../run_log.ts";
import { parseLine } from "../scan_lines.ts";
import { type Database, select, type Statement, storable } from "./database.ts";

const MAX_CACHED = 1000;
const LAST = Number.MAX_SAFE_INTEGER;
const OF_NAME = "FROM run_defines WHERE name = $1::text";
const PLACES =
  `SELECT original::float8, (SELECT seq::float8 ${OF_NAME} AND original = d.original ORDER BY seq DESC LIMIT 1)
  FROM (SELECT original ${OF_NAME} AND digest = $2::text AND seq < $3::bigint ORDER BY seq DESC LIMIT 1) d`;

/**
 * Returns the versions of a shared log's workflows. It caches its results, so replace it when a new version is written.
 */
export function sharedVersions(db: Database): Versions {
  const found = new Map<string, Workflow[]>();
  async function read(seqs: string, name: string, ...more: (string | number)[]): Promise<Workflow[]> {
    const key = JSON.stringify([name, ...more]);
    const known = found.get(key);
    if (known !== undefined) return known;
    const sql = `SELECT (SELECT text FROM run_lines WHERE seq = d.seq) FROM (${seqs}) d(seq) ORDER BY seq DESC`;
    const versions = (await select<[string]>(db, sql, storable(name), ...more)).map(([text]) => parseLine(text))
      .filter(isDefineRecord).filter((record) => record.name === name).map(toWorkflow);
    if (found.size > MAX_CACHED) found.clear();
    // Do not cache a miss. A later definition can repeat a version under a new digest, and a seal may name that one.
    if (versions.length > 0) found.set(key, versions);
    return versions;
  }
  const numbers = async (...statement: Statement): Promise<number[]> =>
    (await select<number[]>(db, ...statement)).flat();
  return {
    names: async () => (await select<[string]>(db, "SELECT DISTINCT name FROM run_defines")).flat(),
    all: (name) => read(`SELECT seq ${OF_NAME} AND seq = original`, name),
    newest: async (name, seq = LAST) =>
      (await read(
        `SELECT original ${OF_NAME} AND seq <= $2::bigint ORDER BY seq DESC LIMIT 1`,
        name,
        Math.min(seq, LAST),
      ))[0],
    withDigest: async (name, digest) =>
      (await read(`SELECT seq ${OF_NAME} AND digest = $2::text LIMIT 1`, name, storable(digest)))
        .find((version) => version.digest === digest),
    placesOf: async (
      { name, digest },
      beforeSeq = LAST,
    ) => [...new Set(await numbers(PLACES, storable(name), digest, beforeSeq))],
    firstPlaces: () => numbers("SELECT seq::float8 FROM run_lines WHERE kind = 'version' ORDER BY run_lines.seq"),
    count: async (name) =>
      (await numbers(`SELECT count(*)::float8 ${OF_NAME} AND seq = original`, storable(name)))[0] ?? 0,
  };
}

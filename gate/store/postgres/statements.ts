// The SQL of the gate's transactions. These statements only read and write rows; none contains a policy rule.
import type { EvidenceBlock } from "../../model/record.ts";
import { GATE_ROW, type Kind, ownerOf } from "../../model/rows.ts";
import type { RowChange } from "../backend.ts";
import type { Statement } from "./session.ts";

/** A row as it is stored. One that has been deleted has no `json`. */
export type StoredRow = readonly [kind: Kind, id: string, owner: string | null, json: string | null];

/** A kind, and either the id of a row or an owner of rows. */
export type Key = readonly [kind: Kind, name: string];

/** How many commits a process can fall behind before it has to read everything afresh. */
const CHANGES_KEPT = 64;
/** JSON always escapes this character, so joining with it avoids the escaping that an array needs. */
const SEPARATOR = "\x1e";

/**
 * Begins a write. Each statement after the lock must see all that the previous writer committed, whatever the server's
 * default isolation level.
 */
export const BEGIN: Statement = ["BEGIN ISOLATION LEVEL READ COMMITTED"];
/** Begins a read-only transaction on one snapshot. */
export const BEGIN_READING: Statement = ["BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"];
/**
 * Takes the write lock. Waiters get it in order of arrival, so a busy sidecar cannot starve a kill. It does not block
 * readers or pg_dump.
 */
export const LOCK: Statement = ["LOCK TABLE format IN EXCLUSIVE MODE"];
/** Ends a transaction. */
export const COMMIT: Statement = ["COMMIT"];

const STATUS = `
  SELECT (SELECT version FROM format),
    floor(extract(epoch FROM clock_timestamp()) * 1000)::float8,
    (SELECT ARRAY[seq::text, cid] FROM evidence ORDER BY seq DESC LIMIT 1),
    (SELECT cid FROM evidence WHERE seq = $2::bigint),
    (SELECT json FROM state WHERE kind = 'gate' AND id = '${GATE_ROW}'),
    (SELECT max(version) FROM changes)::float8,
    (SELECT '[' || string_agg(coalesce(rows, 'null'), ',' ORDER BY version) || ']' FROM changes WHERE version > $1::bigint),
    (SELECT min(seq) FROM evidence) > $2::bigint`;

/** The columns that {@link readStanding} returns. */
export type StatusColumns = readonly [
  format: number,
  nowMs: number,
  head: [seq: string, cid: string] | null,
  seenCid: string | null,
  gateJson: string | null,
  version: number,
  changesJson: string | null,
  isSeenArchived: boolean | null,
];

/**
 * Reads the store's format, time, head and `gate` row, the changes since a version, and the cid of an earlier record.
 */
export function readStatus(since: { version: number | undefined; seenSeq: number }): Statement {
  return [STATUS, since.version ?? null, since.seenSeq];
}

// OFFSET 0 keeps each subquery a look-up by key, whatever the planner estimates for the table's size.
const FETCH = `
  WITH RECURSIVE
    above(kind, id) AS (
      SELECT kind COLLATE "C", id COLLATE "C" FROM unnest($1::text[], $2::text[]) wanted(kind, id)
      UNION SELECT kind, owner FROM above a,
        LATERAL (SELECT owner FROM state WHERE kind = a.kind AND id = a.id OFFSET 0) s WHERE owner IS NOT NULL),
    below(kind, id, is_owned) AS (
      SELECT kind COLLATE "C", owner COLLATE "C", false FROM unnest($3::text[], $4::text[]) wanted(kind, owner)
      UNION SELECT kind, s.id, true FROM below b,
        LATERAL (SELECT id FROM state WHERE kind = b.kind AND owner = b.id OFFSET 0) s)
  SELECT kind, id, owner, json, is_owned
  FROM (SELECT *, false AS is_owned FROM above UNION ALL SELECT * FROM below WHERE is_owned) f,
    LATERAL (SELECT owner, json FROM state WHERE kind = f.kind AND id = f.id OFFSET 0) s`;

/**
 * Fetches rows with their owners of the same kind, all the way up, and the rows of owners, all the way down: a lease
 * comes with its lineage, and children with their subtrees. Each result is a stored row, and whether all that it owns
 * came too.
 */
export function fetchRows(rows: readonly Key[], owners: readonly Key[]): Statement {
  const columns = (keys: readonly Key[]) => [keys.map(([kind]) => kind), keys.map(([, name]) => name)];
  return [FETCH, ...columns(rows), ...columns(owners)];
}

// A row's owner never changes.
const WRITE_ROWS = `
  WITH change AS (
    SELECT * FROM unnest($1::text[], $2::text[], $3::text[], string_to_array($4::text, E'\\x1e')) c(kind, id, owner, json)),
  put AS (
    INSERT INTO state SELECT * FROM change WHERE json <> '' ON CONFLICT (kind, id) DO UPDATE SET json = excluded.json)
  DELETE FROM state WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM state WHERE kind = c.kind AND id = c.id) FROM change c WHERE coalesce(json, '') = ''))`;

/** Writes and deletes rows. */
export function writeRows(rows: readonly StoredRow[]): Statement {
  const column = (at: 0 | 1 | 2 | 3) => rows.map((row) => row[at]);
  return [WRITE_ROWS, column(0), column(1), column(2), column(3).join(SEPARATOR)];
}

const NOTE_CHANGES = `
  WITH old AS (DELETE FROM changes WHERE version = $1::bigint - ${CHANGES_KEPT}) INSERT INTO changes VALUES ($1::bigint, $2)`;

/**
 * Publishes what a commit wrote for other processes: a JSON list of stored rows, or `null` if any row may have changed.
 */
export function noteChanges(version: number, rowsJson: string | null): Statement {
  return [NOTE_CHANGES, version, rowsJson];
}

const WRITE_EVIDENCE = `
  INSERT INTO evidence SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], string_to_array($4::text, E'\\x1e'))`;

/** Appends evidence. */
export function writeEvidence(blocks: readonly EvidenceBlock[]): Statement {
  return [
    WRITE_EVIDENCE,
    blocks.map(({ seq }) => seq),
    blocks.map(({ agentId }) => agentId ?? null),
    blocks.map(({ cid }) => cid),
    blocks.map(({ lines }) => lines).join(SEPARATOR),
  ];
}

/** A change in the form in which it is stored. */
export function toStored({ kind, id, row }: RowChange): StoredRow {
  return row === undefined ? [kind, id, null, null] : [kind, id, ownerOf(kind, row) ?? null, JSON.stringify(row)];
}

/**
 * Whether PostgreSQL can store a key. No row can have a key that fails this, and querying one would fail a whole batch.
 */
export function isStorable(name: string): boolean {
  return !name.includes("\0") && name.isWellFormed();
}

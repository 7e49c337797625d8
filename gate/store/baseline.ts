// A store from DeadBolt or from Heddle 0.1 has rows that its evidence never noted. The upgrade's transaction notes them
// once, as they are. Doing that again would cause an audit finding for every row, so it cannot be used to hide an edit.
import { osUser } from "../../host/os_user.ts";
import { CHECKED_KINDS, digestStored, NOTES_PER_RECORD, rowDigest, rowKey, type RowNote } from "../model/authority.ts";
import { type EvidenceBlock, hashRecord, type Head } from "../model/record.ts";
import { type Kind, newGateRow } from "../model/rows.ts";
import type { StoredText } from "./backend.ts";
import type { SqliteTables } from "./sqlite/sqlite_tables.ts";

/** The digest of the one row that a store has before its first record. */
export function firstGateDigest(storeId: string): string | null {
  return rowDigest("gate", { ...newGateRow(), storeId });
}

/** Returns the first note for an existing row. */
export function baselineNote(kind: Kind, { id, json }: StoredText): RowNote {
  const { digest, row } = digestStored(kind, id, json);
  return [rowKey(kind, id), row !== undefined && "storeId" in row ? firstGateDigest(row.storeId) : null, digest];
}

/** Yields `state` records that carry `notes` and follow `head`, written by this process's user at `ts`. */
export function* stateRecords(notes: readonly RowNote[], head: Head, ts: number): Generator<EvidenceBlock> {
  for (let at = 0; at < notes.length; at += NOTES_PER_RECORD) {
    const payload = { actor: `user:${osUser()}`, prev: head.cid, rows: notes.slice(at, at + NOTES_PER_RECORD), ts };
    const { cid, line } = hashRecord({ seq: head.seq + 1, kind: "state", payload, premises: [] });
    head = { seq: head.seq + 1, cid };
    yield { ...head, agentId: undefined, lines: line };
  }
}

/** Notes every row of a SQLite store, unless the store is unused. The caller has begun a transaction. */
export function recordBaseline(tables: SqliteTables, ts: number): void {
  const head = tables.head();
  if (head === undefined) return;
  const notes = CHECKED_KINDS.flatMap((kind) => Array.from(tables.storedRows(kind), (row) => baselineNote(kind, row)));
  tables.write({ rows: [], evidence: [...stateRecords(notes, head, ts)] });
}

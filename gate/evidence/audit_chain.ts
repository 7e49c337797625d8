import { eventOf, type GateEvent } from "../model/events.ts";
import { type EvidenceRecord, foldMigrated, genesis, hashRecord, type Head, withTime } from "../model/record.ts";

/** What an audit of the gate's evidence found. */
export interface ChainAudit {
  /** How many records were sound. */
  records: number;
  /** How many of those were DeadBolt's, which are vouched for only as they stood when they were migrated. */
  migrated: number;
  /** The last sound record. */
  head: Head;
  /** The first thing wrong. Nothing after it is judged. */
  finding?: { seq: number; problem: string };
}

type Visited = string | undefined | void;

/** What the history is held against. */
export interface ChainOptions {
  storeId: string;
  /** Heads that were seen earlier, such as a checkpoint's. Each must still be in the chain. */
  anchors?: readonly Head[];
  /** Sees each record that is sound so far, and may return a problem. Only one of DeadBolt's can lack an `event`. */
  visit?: (record: EvidenceRecord, line: string, event: GateEvent | undefined) => Visited | Promise<Visited>;
}

/** Recomputes a chain from its lines, in bounded memory, and names the first bad record. */
export async function auditChain(
  lines: AsyncIterable<string> | Iterable<string>,
  { storeId, anchors = [], visit }: ChainOptions,
): Promise<ChainAudit> {
  const audit: ChainAudit = { records: 0, migrated: 0, head: genesis(storeId) };
  const found = (seq: number, problem: string): ChainAudit => ({ ...audit, finding: { seq, problem } });
  const anchorsAt = Map.groupBy(anchors, ({ seq }) => seq);
  const earliest = anchors.reduce((least, { seq }) => Math.min(least, seq), Infinity);
  let migratedSum = "";
  for await (const line of lines) {
    const record = readRecord(line);
    if (typeof record === "string") return found(audit.head.seq + 1, record);
    const { seq, cid, kind, payload } = record;
    const migrating = audit.migrated === audit.records;
    if (record.ts !== undefined) {
      if (!migrating || seq <= audit.head.seq) return found(seq, "is out of place");
      // A migrated record links to nothing, so any history could stand before it. Every anchor is from a later time.
      if (seq >= earliest) return found(seq, "claims to be DeadBolt's, but is not: the history was rewritten");
      migratedSum = foldMigrated(migratedSum, `${line}\n`);
      audit.migrated++;
    } else if (seq !== audit.head.seq + 1) {
      return found(audit.head.seq + 1, `is missing or out of order: record ${seq} stands in its place`);
    } else if (payload.prev !== audit.head.cid) {
      return found(seq, seq === 1 ? "belongs to another store" : "does not link to the record before it");
    } else if (migrating && audit.migrated > 0) {
      const vouches = kind === "migration" && payload.migrated_digest === migratedSum && payload.store_id === storeId;
      if (!vouches) return found(seq, "does not vouch for the migrated records before it, so one of them was changed");
    }
    if (anchorsAt.get(seq)?.some((anchor) => anchor.cid !== cid)) {
      return found(seq, "is not the one that was seen earlier: the history up to here was rewritten");
    }
    const event = eventOf(record);
    if (event === undefined && record.ts === undefined) {
      return found(seq, "is not an event that this program knows; if a newer Heddle wrote it, upgrade");
    }
    const visited = visit?.(record, line, event);
    const problem = visited instanceof Promise ? await visited : visited;
    if (typeof problem === "string") return found(seq, problem);
    audit.records++;
    audit.head = { seq, cid };
  }
  const next = audit.head.seq + 1;
  if (audit.migrated > 0 && audit.migrated === audit.records) {
    return found(next, "is missing: nothing vouches for the migrated records");
  }
  const furthest = anchors.reduce((most, { seq }) => Math.max(most, seq), 0);
  return furthest < next
    ? audit
    : found(next, `is missing: the history was cut off, and once reached record ${furthest}`);
}

/** Gives the record only if the line is, byte for byte, what its content hashes to; otherwise the problem. */
function readRecord(line: string): EvidenceRecord | string {
  try {
    const record: EvidenceRecord = JSON.parse(line);
    const sealed = hashRecord(record).line;
    const expected = record.ts === undefined ? sealed : withTime(sealed, record.ts);
    return Number.isSafeInteger(record.seq) && expected === `${line}\n`
      ? record
      : "does not match its hash: it was changed";
  } catch {
    return "is not an evidence record";
  }
}

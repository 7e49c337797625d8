import { collectGarbage } from "../../host/collect_garbage.ts";
import { sha256Hex } from "../../seal/sha256.ts";
import { eventOf, type GateEvent } from "../model/events.ts";
import { type EvidenceRecord, foldMigrated, genesis, hashRecord, type Head, withTime } from "../model/record.ts";

/** One thing wrong with a chain. */
export interface ChainFinding {
  seq: number;
  problem: string;
}

/** What an audit of the gate's evidence found. */
export interface ChainAudit {
  /** How many records were valid. */
  records: number;
  /**
   * How many of those were migrated from DeadBolt. The chain proves only that they are unchanged since the migration.
   */
  migrated: number;
  /** The last valid record. */
  head: Head;
  /** The first problem that was not excused. Nothing after it is checked. */
  finding?: ChainFinding;
}

const RECORDS_PER_COLLECTION = 32_768;

type Visited = string | undefined | void;

/** What the chain is checked against. */
export interface ChainOptions {
  storeId: string;
  /** The record that the lines follow, if they do not start at the first. */
  from?: Head;
  /** Heads that were seen earlier, such as a checkpoint's. Each that is not before `from` must still be in the chain. */
  anchors?: readonly Head[];
  /**
   * Called with each record that is valid so far, and may return a problem. Only DeadBolt's records can lack an
   * `event`.
   */
  visit?: (record: EvidenceRecord, line: string, event: GateEvent | undefined) => Visited | Promise<Visited>;
  /**
   * Returns whether to continue past a finding. `identity` is the same in every audit, and differs for any other
   * damage.
   */
  excuse?(finding: ChainFinding, identity: string): boolean;
}

/** Recomputes a chain from its lines, in bounded memory, and reports the first bad record. */
export async function auditChain(
  lines: AsyncIterable<string> | Iterable<string>,
  { storeId, from, anchors = [], visit, excuse }: ChainOptions,
): Promise<ChainAudit> {
  const audit: ChainAudit = { records: 0, migrated: 0, head: from ?? genesis(storeId) };
  const stops = (finding: ChainFinding | undefined, identity: () => string): boolean => {
    if (finding !== undefined && !excuse?.(finding, identity())) audit.finding = finding;
    return audit.finding !== undefined;
  };
  const stopsAtLostAnchor = (anchor: Head, seq: number, problem: string): boolean =>
    stops({ seq, problem }, () => anchorIdentity(anchor));
  const anchorsAt = Map.groupBy(anchors, ({ seq }) => seq);
  const contradictsAnchor = ({ seq, cid }: Head): boolean | undefined =>
    anchorsAt.get(seq)?.some((anchor) => anchor.cid !== cid && stopsAtLostAnchor(anchor, seq, REWRITTEN));
  const links = new Links(storeId, { isAtStart: from === undefined, anchors });
  if (from !== undefined && contradictsAnchor(from)) return audit;

  for await (const line of lines) {
    const { head } = audit;
    const here = (): string => `${head.cid} ${sha256Hex(line)}`;
    const record = readRecord(line);
    if (typeof record === "string") {
      if (stops({ seq: head.seq + 1, problem: record }, here)) return audit;
      audit.head = { seq: head.seq + 1, cid: /^\{"cid":"([^"]*)"/.exec(line)?.[1] ?? "" };
      continue;
    }
    const { seq, cid } = record;
    if (stops(links.check(record, line, head), here) || contradictsAnchor(record)) return audit;
    const event = eventOf(record);
    const visited = event === undefined && record.ts === undefined ? UNKNOWN : visit?.(record, line, event);
    const problem = visited instanceof Promise ? await visited : visited;
    if (typeof problem === "string" && stops({ seq, problem }, () => `${here()} ${problem}`)) return audit;
    if (record.ts !== undefined) audit.migrated++;
    if (++audit.records % RECORDS_PER_COLLECTION === 0) collectGarbage();
    audit.head = { seq, cid };
  }
  const next = audit.head.seq + 1;
  if (links.awaitsMigration) {
    return { ...audit, finding: { seq: next, problem: "is missing: nothing vouches for the migrated records" } };
  }
  anchors.filter(({ seq }) => seq >= next).sort((one, other) => other.seq - one.seq).some((anchor) =>
    stopsAtLostAnchor(anchor, next, `is missing: the history was cut off, and once reached record ${anchor.seq}`)
  );
  return audit;
}

/**
 * Returns the identity of any finding that an anchor is lost. It stays the same when a truncated history grows again.
 */
export function anchorIdentity({ seq, cid }: Head): string {
  return `checkpoint ${seq} ${cid}`;
}

const REWRITTEN = "is not the one that was seen earlier: the history up to here was rewritten";
const UNKNOWN = "is not an event that this program knows; if a newer Heddle wrote it, upgrade";

/** Checks that each record follows the one before it. */
class Links {
  readonly #storeId: string;
  readonly #earliestAnchor: number;
  /** The running digest of DeadBolt's records. Undefined once any other record has been seen. */
  #migratedSum: string | undefined;

  constructor(storeId: string, { isAtStart, anchors }: { isAtStart: boolean; anchors: readonly Head[] }) {
    this.#storeId = storeId;
    this.#earliestAnchor = anchors.reduce((least, { seq }) => Math.min(least, seq), Infinity);
    this.#migratedSum = isAtStart ? "" : undefined;
  }

  /** Whether the last record was one of DeadBolt's. */
  get awaitsMigration(): boolean {
    return !!this.#migratedSum;
  }

  check({ seq, kind, payload, ts }: EvidenceRecord, line: string, head: Head): ChainFinding | undefined {
    const sum = this.#migratedSum;
    if (ts !== undefined) {
      if (sum === undefined || seq <= head.seq) return { seq, problem: "is out of place" };
      this.#migratedSum = foldMigrated(sum, `${line}\n`);
      // Migrated records are not chained, so a forged history could pose as them. But every anchor is later than the
      // migration, so a migrated record at or after one is forged.
      const problem = "claims to be DeadBolt's, but is not: the history was rewritten";
      return seq >= this.#earliestAnchor ? { seq, problem } : undefined;
    }
    this.#migratedSum = undefined;
    if (seq !== head.seq + 1) {
      return { seq: head.seq + 1, problem: `is missing or out of order: record ${seq} stands in its place` };
    }
    if (payload.prev !== head.cid) {
      return { seq, problem: seq === 1 ? "belongs to another store" : "does not link to the record before it" };
    }
    if (!sum || (kind === "migration" && payload.migrated_digest === sum && payload.store_id === this.#storeId)) {
      return undefined;
    }
    return { seq, problem: "does not vouch for the migrated records before it, so one of them was changed" };
  }
}

/** Parses a line, and returns the record if rehashing it reproduces the line exactly. Otherwise returns the problem. */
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

// A commit is two round trips: take the lock and read what has changed; then write and commit. Rows that are not in
// this process's cache cost more.
//
// | The connection fails          | The store             | The caller                                        |
// |-------------------------------|-----------------------|---------------------------------------------------|
// | While it is idle              | Is unchanged          | Notices nothing: the next request connects again  |
// | Before the write is sent      | Is unchanged          | Is denied                                         |
// | After the write is sent       | Has all of it or none | Is denied; an approval or a budget may be used up |
// | And an older store comes back | May have lost kills   | Is denied until this process is restarted         |
import type { Clock } from "../../../host/clock.ts";
import type { JournalRow } from "../../model/journal.ts";
import type { EvidenceBlock, Head } from "../../model/record.ts";
import { GATE_ROW, type Kind, type Row } from "../../model/rows.ts";
import { readEvidence } from "../archive/read_evidence.ts";
import type {
  Backend,
  Changes,
  Erasure,
  EvidenceFilter,
  JournalFilter,
  Source,
  StoredText,
  Subtree,
} from "../backend.ts";
import { requireCurrentVersion } from "../migrations.ts";
import { eraseJournal, readJournal, writeJournal } from "./journal_table.ts";
import { PostgresLink } from "./link.ts";
import { countSubtree, readBlockAfter, readBlocks, readBlocksIn, readRows, readStoredRows } from "./reports.ts";
import { RowCache, sharedChanges } from "./row_cache.ts";
import type { PostgresSession, Statement } from "./session.ts";
import * as sql from "./statements.ts";

/**
 * The most times that a batch is rerun to fetch missing rows. Each rerun follows one more level of references, and no
 * operation goes nearly this deep.
 */
const MAX_RUNS = 256;

/** The gate's store in a PostgreSQL schema that any number of processes share. */
export class PostgresBackend implements Backend {
  readonly #link: PostgresLink;
  /** Reports have a connection of their own, so that they run concurrently with transactions and outside them. */
  readonly #reportLink: PostgresLink;
  readonly #archiveDir: string;
  readonly #clock: Clock | undefined;
  readonly #cache = new RowCache();
  /** The session that filled the cache. Another may reach a restored server, where a version means something else. */
  #cachedFrom: PostgresSession | undefined;
  /** The latest record that this process knows the store to have had. */
  #head: Head | undefined;

  /** The time is the database's, unless a `clock` is given. */
  constructor(link: PostgresLink, archiveDir: string, clock?: Clock) {
    this.#archiveDir = archiveDir;
    this.#link = link;
    this.#reportLink = new PostgresLink(link.address);
    this.#clock = clock;
  }

  commit(change: (source: Source) => Changes): Promise<void> {
    return this.#transact([sql.BEGIN, sql.LOCK], change, (session, changes) => this.#write(session, changes));
  }

  snapshot(look: (source: Source) => void): Promise<void> {
    return this.#transact([sql.BEGIN_READING], look, (session) => session.run(sql.COMMIT));
  }

  rows<K extends Kind>(kind: K): AsyncGenerator<Row<K>> {
    return readRows(this.#reportLink, kind);
  }

  storedRows(kind: Kind, afterId?: string): AsyncGenerator<StoredText> {
    return readStoredRows((statement) => this.#reportLink.use((session) => session.run(statement)), kind, afterId);
  }

  evidence(filter: EvidenceFilter = {}): AsyncGenerator<EvidenceBlock> {
    const link = this.#reportLink;
    return readEvidence({
      archiveDir: this.#archiveDir,
      rows: (kind) => this.rows(kind),
      blocks: (agentIds, seq) => readBlocks(link, agentIds, seq),
      blocksIn: (range) => readBlocksIn(link, range),
      blockAfter: (seq) => readBlockAfter(link, seq),
    }, filter);
  }

  journal(filter: JournalFilter = {}): AsyncGenerator<JournalRow> {
    return readJournal(this.#reportLink, filter);
  }

  erase(erasure: Erasure): Promise<number> {
    return eraseJournal(this.#link, erasure);
  }

  countSubtree(agentId: string, limit?: number): Promise<Subtree> {
    return countSubtree(this.#reportLink, agentId, limit);
  }

  async close(): Promise<void> {
    await Promise.all([this.#link.close(), this.#reportLink.close()]);
  }

  #transact<T>(
    begin: Statement[],
    work: (source: Source) => T,
    end: (session: PostgresSession, result: T) => Promise<unknown>,
  ): Promise<void> {
    return this.#link.use(async (session) => {
      // Any failure ends its session, so this also drops what a failed transaction left.
      if (session !== this.#cachedFrom) this.#cache.clear();
      this.#cachedFrom = session;
      const source = await this.#begin(session, begin);
      await end(session, await this.#runToEnd(session, () => work(source)));
      this.#cache.trim();
    });
  }

  async #begin(session: PostgresSession, begin: Statement[]): Promise<Source> {
    const cache = this.#cache;
    const seen = this.#head;
    await session.extendTimeoutFor(0);
    const [columns] = await session.run(
      ...begin,
      sql.readStatus({ version: cache.version, seenSeq: seen?.seq ?? 0 }),
    );
    // The driver cannot know a statement's columns.
    const [format, nowMs, last, seenCid, gateJson, version, changesJson, isSeenArchived] = columns as sql.StatusColumns;
    requireCurrentVersion("postgres", format);
    if (seen !== undefined && seenCid !== seen.cid && !isSeenArchived) {
      throw new Error(
        `it has lost record ${seen.seq}, so a kill may have been undone; repeat what was lost, then restart this process`,
      );
    }
    const head = this.#head = last === null ? undefined : { seq: Number(last[0]), cid: last[1] };
    cache.advance(version, JSON.parse(changesJson ?? "[]"));
    cache.put(["gate", GATE_ROW, null, gateJson]);
    return {
      nowMs: this.#clock?.() ?? nowMs,
      head: () => head,
      row: (kind, id) => cache.row(kind, id),
      prior: (kind, id) => cache.prior(kind, id),
      ownedIds: (kind, owner) => cache.ownedIds(kind, owner),
    };
  }

  /**
   * Runs `work` again and again, fetching the rows that it missed, until it misses none. Only that last result is
   * valid.
   */
  async #runToEnd<T>(session: PostgresSession, work: () => T): Promise<T> {
    for (let runs = 0, rowCount = 0; runs < MAX_RUNS; runs++) {
      const result = work();
      const misses = this.#cache.takeMisses();
      if (misses === undefined) return result;
      await session.extendTimeoutFor(rowCount += misses.rows.length + misses.owners.length);
      const found = await session.run(sql.fetchRows(misses.rows, misses.owners));
      await session.extendTimeoutFor(rowCount += found.length);
      // The driver cannot know a statement's columns.
      this.#cache.fill(misses, found as (readonly [...sql.StoredRow, boolean])[]);
    }
    throw new Error(`a request was still asking for more rows after ${MAX_RUNS} fetches`);
  }

  async #write(session: PostgresSession, { rows, evidence, journal = [] }: Changes): Promise<void> {
    const cache = this.#cache;
    const stored = rows.map(sql.toStored);
    const version = (cache.version ?? 0) + 1;
    const statements: Statement[] = [];
    if (stored.length > 0) statements.push(sql.writeRows(stored), sql.noteChanges(version, sharedChanges(stored)));
    if (evidence.length > 0) statements.push(sql.writeEvidence(evidence));
    if (journal.length > 0) statements.push(writeJournal(journal));
    await session.extendTimeoutFor(rows.length + evidence.length);
    await session.run(...statements, sql.COMMIT).catch((error: Error) => {
      throw statements.length === 0 ? error : new Error(`${error.message}; the change may or may not have been made`);
    });
    stored.forEach((row, at) => cache.put(row, rows[at]?.row));
    if (stored.length > 0) cache.version = version;
    const last = evidence.at(-1);
    if (last !== undefined) this.#head = { seq: last.seq, cid: last.cid };
  }
}

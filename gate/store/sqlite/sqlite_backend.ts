import type { DatabaseSync } from "node:sqlite";
import { type Clock, sleep } from "../../../host/clock.ts";
import { isBusy } from "../../../host/sqlite.ts";
import type { JournalRow } from "../../model/journal.ts";
import type { EvidenceBlock, Head } from "../../model/record.ts";
import { type Kind, ownerOf, type Row } from "../../model/rows.ts";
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
import { archiveDirOf } from "../settings.ts";
import { eraseEntries, findErasable, readJournal } from "./journal_table.ts";
import { Mirror } from "./mirror.ts";
import { OpenFiles } from "./open_files.ts";
import { versionOf } from "./schema.ts";
import { SqliteTables } from "./sqlite_tables.ts";
import { emptyLog, ErasureMarker } from "./write_ahead_log.ts";
import { LOCK_TIMEOUT_MS, type WriteLock } from "./write_lock.ts";

const MAX_CACHED_READS = 20_000;
const BUSY_RETRY_MS = 5;

/** Connections that must not be closed, not even by the garbage collector. */
const keptOpen: DatabaseSync[] = [];

/** Where a SQLite store lives. */
export interface SqliteSettings {
  dbPath: string;
  eventsPath: string;
  clock: Clock;
}

/** The gate's store in one SQLite file, with the JSONL file beside it. */
export class SqliteBackend implements Backend {
  readonly #db: DatabaseSync;
  readonly #lock: WriteLock;
  readonly #settings: SqliteSettings;
  readonly #tables: SqliteTables;
  readonly #mirror: Mirror;
  readonly #files: OpenFiles;
  /** Cached reads, which are valid until another connection commits. */
  readonly #rows = new Map<Kind, Map<string, Row | undefined>>();
  readonly #owned = new Map<string, readonly string[]>();
  #head: Head | undefined;
  #dataVersion = -1;
  readonly #erasures: ErasureMarker;

  constructor(db: DatabaseSync, lock: WriteLock, settings: SqliteSettings) {
    this.#db = db;
    this.#lock = lock;
    this.#settings = settings;
    this.#tables = new SqliteTables(db);
    this.#mirror = new Mirror(settings.eventsPath, lock);
    this.#erasures = new ErasureMarker(settings.dbPath);
    this.#tables.dataVersion();
    this.#files = new OpenFiles(settings.dbPath);
    // SQLite's own wait would block the event loop.
    db.exec("PRAGMA busy_timeout = 0; PRAGMA secure_delete = ON");
  }

  commit(change: (source: Source) => Changes): Promise<void> {
    return this.#lock.withLock(() =>
      retryWhileBusy(() => {
        let isMirrorSynced = false;
        const changes = this.#transact("BEGIN IMMEDIATE", (source) => {
          isMirrorSynced = this.followMirror(this.#head);
          const changes = change(source);
          if (changes.rows.some(({ kind, row }) => kind === "reviewArguments" && !row)) this.#erasures.add();
          this.#tables.write(changes);
          return changes;
        });
        this.#remember(changes);
        if (isMirrorSynced) this.#mirror.append(changes.evidence);
        this.#erasures.settle(this.#db, { isLocked: true });
      })
    );
  }

  snapshot(look: (source: Source) => void): Promise<void> {
    return retryWhileBusy(() => {
      this.#transact("BEGIN", look);
      this.#erasures.settle(this.#db, { isLocked: false });
    });
  }

  /** Copies missing records to the JSONL file, and returns whether it has caught up. The caller holds the lock. */
  followMirror(head: Head | undefined = this.#tables.head()): boolean {
    return this.#mirror.follow(head?.seq ?? 0, (seq) => this.#tables.blocksAfter(seq));
  }

  async *rows<K extends Kind>(kind: K): AsyncGenerator<Row<K>> {
    yield* this.#tables.rows(kind);
  }

  storedRows(kind: Kind, afterId?: string): Iterable<StoredText> {
    return this.#tables.storedRows(kind, afterId);
  }

  evidence(filter: EvidenceFilter = {}): AsyncGenerator<EvidenceBlock> {
    return readEvidence({
      archiveDir: archiveDirOf(this.#settings),
      rows: (kind) => this.rows(kind),
      ...this.#tables.liveEvidence(),
    }, filter);
  }

  async *journal(filter: JournalFilter = {}): AsyncGenerator<JournalRow> {
    yield* readJournal(this.#tables, filter);
  }

  async erase(erasure: Erasure): Promise<number> {
    const seqs = findErasable(this.#tables, erasure);
    if (seqs.length === 0) return 0;
    await this.#lock.withLock(() =>
      retryWhileBusy(() => {
        this.#erasures.add();
        this.#transact("BEGIN IMMEDIATE", () => eraseEntries(this.#tables, seqs));
        this.#erasures.settle(this.#db, { isLocked: true });
      })
    );
    return seqs.length;
  }

  firstMislisted(afterSeq: number): number | undefined {
    return this.#tables.firstMislisted(afterSeq);
  }

  countSubtree(agentId: string, limit?: number): Promise<Subtree> {
    return Promise.try(() => this.#tables.countSubtree(agentId, limit));
  }

  close(): Promise<void> {
    if (this.#files.isSafeToClose()) this.#db.close();
    else keptOpen.push(this.#db);
    this.#mirror.close();
    this.#lock.close();
    return Promise.resolve();
  }

  #transact<T>(begin: string, work: (source: Source) => T): T {
    this.#files.requireSame(() => emptyLog(this.#db));
    this.#tables.run(begin);
    try {
      const result = work(this.#source());
      this.#tables.run("COMMIT");
      return result;
    } catch (error) {
      this.#dataVersion = -1;
      if (this.#db.isTransaction) this.#tables.run("ROLLBACK");
      throw error;
    }
  }

  #source(): Source {
    const dataVersion = this.#tables.dataVersion();
    // Drop cached `call` rows first. Calls whose outcome never comes would otherwise evict frequently read rows.
    if (this.#cachedCount() > MAX_CACHED_READS) this.#rows.delete("call");
    if (dataVersion !== this.#dataVersion || this.#cachedCount() > MAX_CACHED_READS) {
      requireCurrentVersion("sqlite", versionOf(this.#db));
      this.#erasures.refresh();
      this.#rows.clear();
      this.#owned.clear();
      this.#head = this.#tables.head();
      this.#dataVersion = dataVersion;
    }
    return {
      nowMs: this.#settings.clock(),
      head: () => this.#head,
      row: <K extends Kind>(kind: K, id: string) =>
        // Arguments are too large and too private to cache. Each cache holds rows of its own kind only.
        kind === "reviewArguments"
          ? this.#tables.row(kind, id)
          : cached(this.#rowsOf(kind), id, () => this.#tables.row(kind, id)) as Row<K> | undefined,
      ownedIds: (kind, owner) => cached(this.#owned, `${kind} ${owner}`, () => this.#tables.ownedIds(kind, owner)),
    };
  }

  #cachedCount(): number {
    let count = this.#owned.size;
    for (const rows of this.#rows.values()) count += rows.size;
    return count;
  }

  #rowsOf(kind: Kind): Map<string, Row | undefined> {
    return this.#rows.get(kind) ?? this.#rows.getOrInsert(kind, new Map());
  }

  #remember({ rows, evidence }: Changes): void {
    for (const { kind, id, row } of rows) {
      if (kind === "reviewArguments") continue;
      if (row === undefined) this.#rowsOf(kind).delete(id);
      else this.#rowsOf(kind).set(id, row);
      // The id of a deleted row may stay in a list, where it finds nothing.
      const owner = row && ownerOf(kind, row);
      if (owner !== undefined) this.#owned.delete(`${kind} ${owner}`);
    }
    const last = evidence.at(-1);
    if (last !== undefined) this.#head = { seq: last.seq, cid: last.cid };
  }
}

function cached<T>(cache: Map<string, T>, key: string, read: () => T): T {
  const known = cache.get(key);
  // An absent row is remembered as undefined.
  if (known !== undefined || cache.has(key)) return known as T;
  const value = read();
  cache.set(key, value);
  return value;
}

/**
 * Retries `work` while SQLite is busy. Only a program that does not take our lock, such as the sqlite3 shell, can keep
 * it busy for long.
 */
async function retryWhileBusy(work: () => void): Promise<void> {
  for (let waitedMs = 0;; waitedMs += BUSY_RETRY_MS) {
    try {
      return work();
    } catch (error) {
      if (!isBusy(error) || waitedMs >= LOCK_TIMEOUT_MS) throw error;
    }
    await sleep(BUSY_RETRY_MS);
  }
}

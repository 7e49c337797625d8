import { sleep } from "../../../host/clock.ts";
import { Failure, unlessMissing } from "../../../host/failure.ts";
import { tryLockFile } from "../../../host/file_lock.ts";
import { makePrivateDir, writePrivate } from "../../../host/private_files.ts";
import type { JsonObject } from "../../../seal/json.ts";
import { encodeLine } from "../../model/encode_line.ts";
import { type KeyRecord, NO_ROOTS, OPERATOR, readKeyRecord, type TrustRoots } from "../../model/key_record.ts";
import type { Entry } from "../../model/record.ts";
import type { Run } from "../../model/run.ts";
import { LOG_START, nextHead } from "../index_line.ts";
import type { Answer, LogEntry, LogHead, RunIndex, RunLog, ShowProgress, Signer, StoredRun } from "../run_log.ts";
import { parseLine, readRecord, scanLines } from "../scan_lines.ts";
import { appendLines, finishBatch, pendingPath, sizeBeforeBatch, stageBatch, type Tail } from "./append.ts";
import { catchUp, indexedEnd, passesThrough } from "./catch_up.ts";
import { refuseClosedLog } from "./closed_log.ts";
import { fileRuns, rememberRun } from "./file_runs.ts";
import { deleteIndex, INDEX_FILE, isCorruptIndex, type LogIndex, openIndex, readNote, writeNote } from "./log_index.ts";
import { isWriteDenied, LogLock } from "./log_lock.ts";
import { FileVersions } from "./versions.ts";

/** How a log is opened. */
export interface LogOptions {
  /** Write nothing in the directory, and build a temporary index instead of trusting the one there. */
  readOnly?: boolean;
  progress?: ShowProgress;
  lockTimeoutMs?: number;
  /** What messages call it, if not by its path. */
  name?: string;
  /** What is known of the operator from outside the log. */
  roots?: () => TrustRoots;
}

type Place = { seq: number; offset: number; length: number };

const PAGE_LINES = 512;
/** How long indexing runs before it yields to other work. */
const TURN_MS = 10;
const NO_LOG = "absent";

const isAbsent = (path: string): boolean => unlessMissing(() => Deno.statSync(path)) === undefined;

/** `runs.jsonl` with its lock and its index. */
export class FileLog implements RunLog {
  readonly runs: RunIndex = fileRuns(this);
  readonly path: string;
  readonly name: string;
  readonly roots: () => TrustRoots;
  readonly #dir: string;
  readonly #fileLock: LogLock;
  readonly #progress: ShowProgress | undefined;
  #readOnly: boolean;
  /**
   * Whether this process may not take the lock, and so cannot finish a pending batch. It then reads none of that batch.
   * An audit never asks for the lock, and reads every line.
   */
  #isDenied = false;
  #index: LogIndex | undefined;
  /** The inode of the open index; `undefined` for a temporary one. */
  #indexInode: number | null | undefined;
  #file: Deno.FsFile | undefined;
  #stamp = "";
  #queue: Promise<unknown> = Promise.resolve();
  #versions: FileVersions | undefined;
  /** The checked `key` records, by the log's hash at each, and the stamp at which they were listed. */
  #keys = { stamp: "", checked: new Map<string, KeyRecord | undefined>() };

  constructor(dir: string, options: LogOptions = {}) {
    this.path = `${dir}/runs.jsonl`;
    this.name = options.name ?? this.path;
    this.roots = options.roots ?? (() => NO_ROOTS);
    this.#dir = dir;
    this.#fileLock = new LogLock(dir, options.lockTimeoutMs);
    this.#progress = options.progress;
    this.#readOnly = options.readOnly ?? false;
  }

  /** The index, as of the last `refresh()`. */
  get index(): LogIndex {
    return this.#index ??= openIndex(undefined);
  }

  get versions(): FileVersions {
    return this.#versions ??= new FileVersions(this.index, (seq) => this.entryAt(seq)?.record);
  }

  get keyRecords(): KeyRecord[] {
    return [...this.#keys.checked.values()].filter((record) => record !== undefined);
  }

  get id(): string | undefined {
    return this.index.get<{ id: string }>("SELECT lower(hex(head)) AS id FROM lines WHERE seq = 0")?.id;
  }

  get firstOperatorSeal(): Signer | undefined {
    return this.signers(OPERATOR).find(({ key }) => key !== "");
  }

  get stamp(): string {
    return this.#stamp;
  }

  /** Returns whether the log is unchanged since the last `refresh()`. It costs one `stat`. */
  isCurrent(): boolean {
    return this.#stat().stamp === this.#stamp;
  }

  /** Loads whatever has been written since the last call. It waits for the lock only if the index is out of date. */
  async refresh(): Promise<void> {
    if (!this.isCurrent() && !this.#trySharedIndex()) await this.locked(() => {}, { create: false });
    while (this.#keys.stamp !== this.#stamp && this.#stamp !== "") await this.#checkKeyRecords();
  }

  /**
   * Runs `work` as the only writer, on a log that is repaired and indexed.
   * @throws {Failure} `log_unwritable` when another process holds the lock and makes no progress.
   */
  locked<T>(work: () => Answer<T>, options = { create: true }): Promise<T> {
    const askedAtMs = performance.now();
    const result = this.#queue.then(async () => {
      if (options.create) makePrivateDir(this.#dir);
      using lock = await this.#lock(options.create, askedAtMs);
      if (options.create) refuseClosedLog(this.#dir);
      if (lock !== undefined) finishBatch(this.path);
      try {
        await this.#updateIndex(lock !== undefined);
      } catch (error) {
        if (!isCorruptIndex(error) || lock === undefined) throw error;
        this.#closeIndex();
        deleteIndex(this.#indexPath);
        await this.#updateIndex(true);
      }
      await this.#checkKeyRecords();
      return await work();
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  moving<T>(_run: string, work: () => Promise<T>): Promise<T> {
    return this.locked(work);
  }

  tryTurn(job: string): Disposable | undefined {
    // With no log there is nothing to guard, and no directory is made.
    return isAbsent(this.path) ? new DisposableStack() : tryLockFile(`${this.#dir}/${job}.lock`);
  }

  async append(record: JsonObject, run?: Run): Promise<number> {
    const { records } = this.head();
    appendLines(this.#tail(), [encodeLine(record)]);
    await this.#indexOwnWrite(() => this.head().records === records + 1 && run && rememberRun(this.index, run));
    return records;
  }

  async appendBatch(chunks: AsyncIterable<readonly string[]>, runs?: ReadonlyMap<string, Run>): Promise<void> {
    let { records } = this.head();
    async function* counted(): AsyncGenerator<readonly string[]> {
      for await (const lines of chunks) yield (records += lines.length, lines);
    }
    await stageBatch(this.#tail(), counted());
    try {
      finishBatch(this.path);
    } catch (error) {
      // The failed write was truncated, and a batch that is reported as failed must not be appended later.
      if (error instanceof Failure) Deno.removeSync(pendingPath(this.path));
      throw error;
    }
    await this.#indexOwnWrite(() =>
      this.head().records === records && runs?.forEach((run) => rememberRun(this.index, run))
    );
  }

  head(): LogHead {
    const { records, head } = indexedEnd(this.index);
    return { records, head };
  }

  passesThrough(head: LogHead): boolean {
    return passesThrough(this.index, head);
  }

  *entries(fromSeq = 0, toSeq = Infinity): Generator<LogEntry> {
    const sql = "SELECT offset + length AS offset, lower(hex(head)) AS head FROM lines WHERE seq = ?";
    const before = this.index.get<{ offset: number; head: string }>(sql, fromSeq - 1);
    const end = indexedEnd(this.index);
    if (fromSeq >= end.records) return;
    using file = Deno.openSync(this.path);
    let [seq, head] = [fromSeq, before?.head ?? LOG_START.head];
    for (const { text } of scanLines(file, { from: before?.offset ?? 0, to: end.offset + 1 })) {
      if (seq >= toSeq) return;
      yield { seq: seq++, record: parseLine(text), text, head: head = nextHead(head, text) };
    }
  }

  /**
   * Returns the records of one run, in order. The result can be iterated repeatedly, and reads them a page at a time.
   */
  entriesOf(run: string): Iterable<Entry> {
    const sql = `SELECT seq, offset, length FROM lines WHERE run = ? AND seq > ? ORDER BY seq LIMIT ${PAGE_LINES}`;
    const pageAfter = (seq = -1): Entry[] => this.index.all<Place>(sql, run, seq).map((place) => this.#read(place));
    const first = pageAfter();
    if (first.length < PAGE_LINES) return first;
    return {
      *[Symbol.iterator]() {
        for (let page = first; page.length > 0; page = pageAfter(page.at(-1)?.seq)) yield* page;
      },
    };
  }

  entryAt(seq: number): Entry | undefined {
    const place = this.index.get<Place>("SELECT seq, offset, length FROM lines WHERE seq = ?", seq);
    return place && this.#read(place);
  }

  findRun(run: string): StoredRun | undefined {
    type Row = { records: number; head: string | null; checked: number };
    const row = this.index.get<Row>("SELECT records, head, checked FROM runs WHERE id = ?", run);
    const remembered = row?.head ? { records: row.records, head: row.head, checked: row.checked === 1 } : undefined;
    return row && { entries: this.entriesOf(run), remembered };
  }

  signers(agent?: string): Signer[] {
    if (agent === undefined) return this.index.all("SELECT * FROM signers ORDER BY seq");
    return this.index.all("SELECT * FROM signers WHERE agent = ? ORDER BY seq", agent);
  }

  unreadable(): number[] {
    return this.index.all<{ seq: number }>("SELECT seq FROM unreadable").map(({ seq }) => seq);
  }

  readNote(name: string): string | undefined {
    return unlessMissing(() => Deno.readTextFileSync(`${this.#dir}/${name}`));
  }

  writeNote(name: string, text: string): void {
    makePrivateDir(this.#dir);
    writePrivate(`${this.#dir}/${name}`, text, { replace: true });
  }

  /** `path:line` of a record, for messages. */
  locate(seq: number): string {
    return `${this.name}:${this.index.get<{ number: number }>("SELECT number FROM lines WHERE seq = ?", seq)?.number}`;
  }

  [Symbol.dispose](): void {
    this.#closeIndex();
    this.#file?.close();
    this.#file = undefined;
  }

  get #indexPath(): string {
    return `${this.#dir}/${INDEX_FILE}`;
  }

  #tail(): Tail {
    return { path: this.path, offset: indexedEnd(this.index).offset };
  }

  #read(place: Place): Entry {
    return { seq: place.seq, record: readRecord(this.#file ??= Deno.openSync(this.path), place) };
  }

  /**
   * Returns the log's size, and a stamp that changes when it is edited. No program can set ctime, so an edit changes
   * the stamp even when it keeps the size and restores mtime, unless it falls in the same second as the last write.
   * Only listings miss such an edit: a replay hashes the run's lines again.
   */
  #stat(): { stamp: string; size: number } {
    const info = unlessMissing(() => Deno.statSync(this.path));
    if (info === undefined) return { stamp: NO_LOG, size: 0 };
    return { stamp: `${info.ino} ${info.size} ${info.mtime?.getTime()} ${info.ctime?.getTime()}`, size: info.size };
  }

  /** Takes the lock. A reader gets `undefined` instead if there is no log yet, or if it may not write there. */
  async #lock(isWriter: boolean, askedAtMs: number): Promise<Disposable | undefined> {
    if (!isWriter && (this.#readOnly || [this.path, this.#indexPath].every(isAbsent))) return undefined;
    try {
      return await this.#fileLock.take(askedAtMs);
    } catch (error) {
      if (isWriter || !isWriteDenied(error)) throw error;
      this.#readOnly = this.#isDenied = true;
      this.#closeIndex();
      return undefined;
    }
  }

  /** Switches to the shared index if that is up to date, as it is after any write by Heddle. Returns whether it did. */
  #trySharedIndex(): boolean {
    if (this.#readOnly || isAbsent(this.#indexPath) || !isAbsent(pendingPath(this.path))) return false;
    try {
      this.#openSharedIndex();
      const { stamp } = this.#stat();
      if (readNote(this.index, "stamp") !== stamp) return false;
      this.#setStamp(stamp);
      return true;
    } catch {
      // The caller then takes the lock, and the error is either repaired or reported there.
      return false;
    }
  }

  #openSharedIndex(): void {
    const inode = (): number | null | undefined => unlessMissing(() => Deno.statSync(this.#indexPath))?.ino;
    if (this.#indexInode !== undefined && this.#indexInode === inode()) return;
    this.#closeIndex();
    this.#index = openIndex(this.#indexPath);
    this.#indexInode = inode();
  }

  #closeIndex(): void {
    this.#index?.[Symbol.dispose]();
    this.#index = this.#indexInode = this.#versions = undefined;
    this.#stamp = this.#keys.stamp = "";
  }

  #setStamp(stamp: string): void {
    if (stamp === this.#stamp) return;
    this.#file?.close();
    this.#file = undefined;
    this.#versions = undefined;
    this.#stamp = stamp;
  }

  async #updateIndex(isShared: boolean): Promise<void> {
    if (isShared) this.#openSharedIndex();
    const { stamp } = this.#stat();
    if (readNote(this.index, "stamp") === stamp) return this.#setStamp(stamp);
    // Other work in this process, such as a sidecar's admissions, runs between slices. A separate connection hides the
    // half-built index from it.
    using builder = isShared ? openIndex(this.#indexPath) : undefined;
    let turnMs = performance.now();
    for (const _slice of this.#catchUp(builder ?? this.index, { onlyAppended: false })) {
      if (!isShared || performance.now() - turnMs < TURN_MS) continue;
      // A timer, since the runtime runs many immediates in a row before it looks at its sockets.
      await sleep(1);
      turnMs = performance.now();
    }
  }

  /**
   * Indexes this process's own append, ignoring errors. The write is durable by now, so a failure to update the cache
   * must not be reported as a failed write.
   */
  async #indexOwnWrite(alongside?: () => void): Promise<void> {
    try {
      Array.from(this.#catchUp(this.index, { onlyAppended: true, alongside }));
      await this.#checkKeyRecords();
    } catch {
      this.#stamp = "";
    }
  }

  *#catchUp(index: LogIndex, options: { onlyAppended: boolean; alongside?: () => void }): Generator<void> {
    const { onlyAppended, alongside } = options;
    const { stamp, size: fullSize } = this.#stat();
    const size = this.#isDenied ? sizeBeforeBatch(this.path, fullSize) : fullSize;
    using file = unlessMissing(() => Deno.openSync(this.path));
    using progress = this.#progress?.("indexing", size);
    yield* index.slicedTransaction(function* () {
      yield* catchUp(index, { file, size, onlyAppended, progress });
      alongside?.();
      writeNote(index, "stamp", stamp);
    });
    this.#setStamp(stamp);
  }

  async #checkKeyRecords(): Promise<void> {
    const stamp = this.#stamp;
    const { checked } = this.#keys;
    if (this.#keys.stamp === stamp) return;
    const sql =
      "SELECT seq, offset, length, hex(head) AS head FROM rotations CROSS JOIN lines USING (seq) ORDER BY seq";
    const records = await Promise.all(
      this.index.all<Place & { head: string }>(sql).map(async ({ head, ...place }) =>
        [head, checked.has(head) ? checked.get(head) : await readKeyRecord(this.#read(place))] as const
      ),
    );
    if (stamp === this.#stamp) this.#keys = { stamp, checked: new Map(records) };
  }
}

import { Failure } from "../../../host/failure.ts";
import { gathered } from "../../../host/gathered.ts";
import type { JsonObject } from "../../../seal/json.ts";
import { encodeLine } from "../../model/encode_line.ts";
import { type KeyRecord, readKeyRecord, type TrustRoots } from "../../model/key_record.ts";
import { type Entry, isRunRecord } from "../../model/record.ts";
import type { Run } from "../../model/run.ts";
import { LOG_START } from "../index_line.ts";
import type {
  Answer,
  LogEntry,
  LogHead,
  RunIndex,
  RunLog,
  SharedNotes,
  Signer,
  StoredRun,
  Versions,
} from "../run_log.ts";
import { parseLine } from "../scan_lines.ts";
import { type Database, select, storable, tryAdvisoryLock } from "./database.ts";
import { sharedNotes } from "./shared_notes.ts";
import { runFinder, sharedRuns } from "./shared_runs.ts";
import { sharedVersions } from "./shared_versions.ts";
import { EMPTY, LOG_STATE, type LogState } from "./log_state.ts";
import { Writer } from "./writer.ts";

/** A retry happens only when another writer succeeded, so this many means that one run is under heavy contention. */
const MAX_TRIES = 200;
const MAX_CACHED_SIGNERS = 10_000;
const HEAD_AT = "SELECT head FROM run_lines WHERE seq = $1::bigint";
const PAGE = `SELECT seq::float8, head, text FROM (
  SELECT *, sum(octet_length(text)) OVER (ORDER BY seq) - octet_length(text) AS bytes_before
  FROM (SELECT * FROM run_lines WHERE seq >= $1::bigint AND seq < $2::bigint ORDER BY seq LIMIT 2048) candidates) page
  WHERE bytes_before < ${4 << 20} ORDER BY page.seq`;

type LineRow = [seq: number, head: string, text: string];

/** Another writer changed something that a move depended on, so the move must be retried. */
class Overtaken extends Error {}

/** The log in a PostgreSQL schema that any number of hosts share. It contains the same lines as a file would. */
export class PostgresLog implements RunLog {
  readonly name: string;
  readonly roots: () => TrustRoots;
  readonly runs: RunIndex;
  readonly shared: SharedNotes;
  readonly findRun: (run: string) => Promise<StoredRun | undefined>;
  versions: Versions;
  keyRecords: readonly KeyRecord[] = [];
  readonly #db: Database;
  readonly #writer: Writer;
  #state = EMPTY;
  /** The `key` records that have been checked, by the log's hash at each. */
  #checkedKeys = new Map<string, KeyRecord | undefined>();
  /** Caches each agent's signers. Once an agent has sealed a record, only a rotation changes its key. */
  readonly #signers = new Map<string, Signer[]>();
  /** The last move of each run that is under way or waiting in this process. */
  readonly #lastMoves = new Map<string, Promise<unknown>>();
  /** For each run with a move in progress, the log's state when that move began. */
  readonly #checkedAt = new Map<string, LogState>();
  readonly #batchedRefresh = gathered((calls: void[]) => this.#refresh().then(() => calls), Infinity);

  constructor(db: Database, roots: () => TrustRoots) {
    this.name = db.name;
    this.roots = roots;
    this.#db = db;
    this.#writer = new Writer(db);
    this.shared = sharedNotes(db, () => this.#state.frozen);
    this.runs = sharedRuns(db, this.shared);
    this.findRun = runFinder(db);
    this.versions = sharedVersions(db);
  }

  get id(): string | undefined {
    return this.#state.id;
  }

  get stamp(): string {
    return this.#state.head;
  }

  get firstOperatorSeal(): Signer | undefined {
    return this.#state.firstOperatorSeal;
  }

  head(): LogHead {
    return { records: this.#state.records, head: this.#state.head };
  }

  isCurrent(): boolean {
    return false;
  }

  refresh(): Promise<void> {
    return this.#batchedRefresh();
  }

  async locked<T>(work: () => Answer<T>, options = { create: true }): Promise<T> {
    const refreshed = (): Promise<T> => this.refresh().then(work);
    return await this.#db.open(options) ? await this.#writer.locked(refreshed) : await refreshed();
  }

  moving<T>(run: string, work: () => Promise<T>): Promise<T> {
    const result = Promise.resolve(this.#lastMoves.get(run)).then(() => this.#move(run, work));
    const done: Promise<unknown> = result.catch(() => {}).then(() =>
      this.#lastMoves.get(run) === done && this.#lastMoves.delete(run)
    );
    this.#lastMoves.set(run, done);
    return result;
  }

  async append(record: JsonObject, run?: Run): Promise<number> {
    const [text, checkedAt] = [encodeLine(record), run && this.#checkedAt.get(run.id)];
    if (run !== undefined && checkedAt !== undefined && isRunRecord(record)) {
      const seq = await this.#writer.move({ text, record, run, checkedAt });
      if (seq === undefined) throw new Overtaken();
      this.#checkedAt.delete(run.id);
      return seq;
    }
    const place = this.head();
    await this.#writer.append(place, [[{ text, record, run }]], () => []);
    // The write has succeeded, so ignore a failed refresh.
    await this.refresh().catch(() => {});
    return place.records;
  }

  async appendBatch(chunks: AsyncIterable<readonly string[]>, runs?: ReadonlyMap<string, Run>): Promise<void> {
    async function* parsed() {
      for await (const lines of chunks) yield lines.map((text) => ({ text, record: parseLine(text) }));
    }
    await this.#writer.append(this.head(), parsed(), () => [...runs?.values() ?? []]);
  }

  tryTurn(job: string): Promise<Disposable | undefined> {
    return tryAdvisoryLock(this.#db, job);
  }

  async passesThrough({ records, head }: LogHead): Promise<boolean> {
    return head === (records === 0 ? LOG_START.head : (await select(this.#db, HEAD_AT, records - 1))[0]?.[0]);
  }

  async *entries(fromSeq = 0, toSeq = this.#state.records): AsyncGenerator<LogEntry> {
    for (let page; fromSeq < toSeq && (page = await select<LineRow>(this.#db, PAGE, fromSeq, toSeq)).length > 0;) {
      for (const [seq, head, text] of page) yield (fromSeq = seq + 1, { seq, record: parseLine(text), text, head });
    }
  }

  async entryAt(seq: number): Promise<Entry | undefined> {
    for await (const { record } of this.entries(seq, seq + 1)) return { seq, record };
    return undefined;
  }

  async entriesOf(run: string): Promise<Iterable<Entry>> {
    return (await this.findRun(run))?.entries ?? [];
  }

  async signers(agent?: string): Promise<Signer[]> {
    const read = async (where: string, ...values: string[]): Promise<Signer[]> => {
      const sql = `SELECT agent, key, seq::float8 FROM run_signers ${where} ORDER BY 3`;
      return (await select<[string, string, number]>(this.#db, sql, ...values)).map(([agent, key, seq]) => ({
        agent,
        key,
        seq,
      }));
    };
    if (agent === undefined) return await read("");
    const signers = this.#signers.get(agent) ?? await read("WHERE agent = $1::text", storable(agent));
    if (this.#signers.size > MAX_CACHED_SIGNERS) this.#signers.clear();
    if (signers.some(({ key }) => key !== "")) this.#signers.set(agent, signers);
    return signers;
  }

  async unreadable(): Promise<number[]> {
    return (await select<[number]>(this.#db, "SELECT seq::float8 FROM run_lines WHERE kind = 'unreadable' ORDER BY 1"))
      .flat();
  }

  locate(seq: number): string {
    return `${this.name}:${seq + 1}`;
  }

  async readNote(name: string): Promise<string | undefined> {
    return (await select<[string]>(this.#db, "SELECT text FROM run_notes WHERE name = $1::text", name))[0]?.[0];
  }

  writeNote(name: string, text: string): Promise<void> {
    return this.shared.write(new Map([[name, text]]));
  }

  [Symbol.dispose](): void {
    this.#db[Symbol.dispose]();
  }

  async #move<T>(run: string, work: () => Promise<T>): Promise<T> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      await this.refresh();
      const state = this.#state;
      this.#checkedAt.set(run, state);
      try {
        return await work();
      } catch (error) {
        // The gate may know of a record that was appended after this attempt read the run. It then reports the run as
        // truncated.
        const isOvertaken = error instanceof Overtaken ||
          (error instanceof Failure && error.code === "log_corrupt" && this.#checkedAt.has(run) &&
            Array.from(await this.entriesOf(run)).some(({ seq }) => seq >= state.records));
        if (!isOvertaken) throw error;
      } finally {
        this.#checkedAt.delete(run);
      }
    }
    throw new Failure("conflict", `run '${run}' kept changing, so nothing was recorded; try again`);
  }

  async #refresh(): Promise<void> {
    const before = this.#state;
    const [[json, headThen] = []] = await select<[string, string | null]>(
      this.#db,
      `SELECT ${LOG_STATE}::text, (${HEAD_AT})`,
      before.records - 1,
    );
    const now: LogState = json === undefined ? EMPTY : JSON.parse(json);
    if (now.lastKey !== before.lastKey) await this.#checkKeyRecords();
    // The history that was read before is gone, as after a restore of the database.
    const isReplaced = before.records > 0 && headThen !== before.head;
    if (isReplaced) this.#signers.clear();
    if (isReplaced || now.lastVersion !== before.lastVersion) this.versions = sharedVersions(this.#db);
    this.#state = now;
  }

  async #checkKeyRecords(): Promise<void> {
    const known = this.#checkedKeys;
    const rows = await select<LineRow>(
      this.#db,
      "SELECT seq::float8, head, text FROM run_lines WHERE kind = 'key' ORDER BY 1",
    );
    const checked = rows.map(async ([seq, head, text]) =>
      [head, known.has(head) ? known.get(head) : await readKeyRecord({ seq, record: parseLine(text) })] as const
    );
    this.#checkedKeys = new Map(await Promise.all(checked));
    this.keyRecords = [...this.#checkedKeys.values()].filter((record) => record !== undefined);
  }
}

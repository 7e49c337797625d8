// All that a store has to do for the workflow engine. No rule lives behind this interface.
import type { Progress } from "../../host/progress.ts";
import type { JsonObject } from "../../seal/json.ts";
import type { KeyRecord, TrustRoots } from "../model/key_record.ts";
import type { Entry } from "../model/record.ts";
import type { ReplayContext } from "../model/replay_run.ts";
import type { Run } from "../model/run.ts";
import type { RunFilter, RunSummary } from "../model/run_summary.ts";
import type { Workflow } from "../model/workflow.ts";

/** Must be awaited. A file answers at once, and a database after a round trip. */
export type Answer<T> = T | Promise<T>;

/** Opens a progress bar. A library passes none. */
export type ShowProgress = (label: string, total: number) => Progress;

/** A place in the log: how many records come before it, and the hash of them all. */
export interface LogHead {
  records: number;
  head: string;
}

/** A record with its line, and the log's hash up to and including it. */
export interface LogEntry extends Entry {
  text: string;
  head: string;
}

/** The first record that an agent signed with a key. The key is `""` where it signed without a seal. */
export interface Signer {
  agent: string;
  key: string;
  seq: number;
}

/** A run's records, which can be read again and again, and how far it had come when it was last replayed. */
export interface StoredRun extends Pick<ReplayContext, "remembered"> {
  entries: Iterable<Entry>;
}

/** One visit of a run to a step that has a seed. */
export interface SeedPlace {
  run: string;
  step: string;
  visit: number;
}

/** The versions of a log's workflows. */
export interface Versions {
  names(): Answer<string[]>;
  /** Every version of a workflow, newest first. */
  all(name: string): Answer<readonly Workflow[]>;
  /** The version that was the newest at a place in the log, or is now. */
  newest(name: string, seq?: number): Answer<Workflow | undefined>;
  /** The version that a seal names. */
  withDigest(name: string, digest: string): Answer<Workflow | undefined>;
  /** The seqs of a version's first and last records, where it was last brought in before a seq. */
  placesOf(workflow: Workflow, beforeSeq?: number): Answer<number[]>;
  /** The seq of the first record of each version of every workflow, in order. */
  firstPlaces(): Answer<number[]>;
  count(name: string): Answer<number>;
}

/** What is kept about runs beside the log. All of it can be worked out again. */
export interface RunIndex {
  /** The log's hash at a run's last line. It changes when the run gains a record, or anything before that is edited. */
  markOf(run: string): Answer<string | undefined>;
  /** Whether the log has, or once had, a run of this id. */
  has(run: string): Answer<boolean>;
  /** Up to `limit` summaries, in code point order from the id `from`. */
  list(filter: RunFilter, from: string, limit: number): Answer<RunSummary[]>;
  countOpen(): Answer<number>;
  /** Runs whose lines have changed since they were summed up. */
  stale(limit: number): Answer<string[]>;
  countStale(): Answer<number>;
  /** Sums up runs that have been replayed. The caller holds the lock. */
  remember(runs: readonly Run[]): Answer<void>;
  /** The id of the seed that was made for each place, if one was. */
  seedIds(places: readonly SeedPlace[]): Answer<(string | undefined)[]>;
  rememberSeed(place: SeedPlace, id: string): Answer<void>;
}

/** The name of the note that lists a shared log's frozen windows. */
export const FROZEN_NOTE = "frozen";

/** The notes of a log that hosts share, in bulk. They hold what one host would keep in its own directories. */
export interface SharedNotes {
  /** The note of that name, as of the last `refresh()`. A start is written only if it has not changed since. */
  frozen(): string | undefined;
  /** The notes whose names begin with a prefix. */
  read(prefix: string): Promise<Map<string, string>>;
  /** Writes notes, and deletes those that are `null`, all or none. */
  write(changes: ReadonlyMap<string, string | null>): Promise<void>;
  /** Writes a note unless there is one, and gives the text that stands. */
  claim(name: string, text: string): Promise<string>;
}

/** The workflow log. Properties are as of the last `refresh()`. Nothing is created before the first write. */
export interface RunLog extends Disposable {
  /** The log as messages name it. */
  readonly name: string;
  /** The log's hash after its first record, which stays the same wherever the log is kept. */
  readonly id: string | undefined;
  /** Changes whenever the log has. */
  readonly stamp: string;
  /** The `key` records whose seals hold. This process has checked each one itself. */
  readonly keyRecords: readonly KeyRecord[];
  /** The first seal in the operator's name. */
  readonly firstOperatorSeal: Signer | undefined;
  readonly versions: Versions;
  readonly runs: RunIndex;
  /** Set when other hosts use this log too. */
  readonly shared?: SharedNotes;
  /** What is known of the operator from outside the log. */
  roots(): TrustRoots;
  head(): LogHead;

  /** Whether it is known, without asking a server, that nobody has touched the log since the last `refresh()`. */
  isCurrent(): boolean;
  /** Takes in whatever has been written since. */
  refresh(): Promise<void>;
  /** Runs `work` as the only writer, on a refreshed log. */
  locked<T>(work: () => Answer<T>, options?: { create: boolean }): Promise<T>;
  /**
   * Runs `work`, which may append one record of a run, on a refreshed log. If another writer gets there first, `work`
   * is run again, so it must be safe to repeat up to its append.
   */
  moving<T>(run: string, work: () => Promise<T>): Promise<T>;
  /** Appends one record durably, inside `locked` or `moving`, and gives its seq. `run` is as the record leaves it. */
  append(record: JsonObject, run?: Run): Promise<number>;
  /** Appends all the lines or none, inside `locked`. `runs` are as the lines leave them, once all have been taken. */
  appendBatch(chunks: AsyncIterable<readonly string[]>, runs?: ReadonlyMap<string, Run>): Promise<void>;
  /** Takes the right to do a job that only one process may do at a time, or gives `undefined` if another has it. */
  tryTurn(job: "reconcile" | "export"): Answer<Disposable | undefined>;

  /** Whether the log still begins with the records that a remembered head stood for. */
  passesThrough(head: LogHead): Answer<boolean>;
  /** Streams the records from a seq up to another, or to the present end. */
  entries(fromSeq?: number, toSeq?: number): Iterable<LogEntry> | AsyncIterable<LogEntry>;
  entryAt(seq: number): Answer<Entry | undefined>;
  /** The records of one run, in order. */
  entriesOf(run: string): Answer<Iterable<Entry>>;
  findRun(run: string): Answer<StoredRun | undefined>;
  /** Who has signed with which key, or only one agent, in the order of the log. */
  signers(agent?: string): Answer<Signer[]>;
  /** The seqs of the lines that are not JSON and that no run can be blamed for. */
  unreadable(): Answer<number[]>;
  /** Where a record is, for messages. */
  locate(seq: number): string;

  /** Reads one of the small documents that are kept beside the log. */
  readNote(name: string): Answer<string | undefined>;
  writeNote(name: string, text: string): Answer<void>;
}

/** The versions that a run may follow: the one that its seal names, or with no seal any. */
export async function candidateVersions(
  { versions }: RunLog,
  name: string,
  digest: string | undefined,
): Promise<readonly Workflow[]> {
  if (digest === undefined) return await versions.all(name);
  const version = await versions.withDigest(name, digest);
  return version === undefined ? [] : [version];
}

/** The text of a log's first records. */
export async function* logLines(log: RunLog, records: number): AsyncGenerator<string> {
  for await (const { text } of log.entries(0, records)) yield text;
}

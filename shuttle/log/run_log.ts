// The interface that a store implements for the workflow engine. No workflow rule is implemented behind it.
import type { Progress } from "../../host/progress.ts";
import type { JsonObject } from "../../seal/json.ts";
import type { KeyRecord, TrustRoots } from "../model/key_record.ts";
import type { Entry } from "../model/record.ts";
import type { ReplayContext } from "../model/replay_run.ts";
import type { Run } from "../model/run.ts";
import type { RunFilter, RunSummary } from "../model/run_summary.ts";
import type { Workflow } from "../model/workflow.ts";

/** A result that must be awaited. A file returns it at once, and a database after a round trip. */
export type Answer<T> = T | Promise<T>;

/** Opens a progress bar. A library passes none. */
export type ShowProgress = (label: string, total: number) => Progress;

/** A position in the log: how many records come before it, and the hash of them all. */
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

/** A run's records, which can be iterated repeatedly, and its head when it was last replayed. */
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
  /** The version that was the newest at a position in the log, or is now. */
  newest(name: string, seq?: number): Answer<Workflow | undefined>;
  /** The version that a seal names. */
  withDigest(name: string, digest: string): Answer<Workflow | undefined>;
  /**
   * The seqs of the first and last `define` records of a version, for the last time it was introduced before
   * `beforeSeq`.
   */
  placesOf(workflow: Workflow, beforeSeq?: number): Answer<number[]>;
  /** The seq of the first record of each version of every workflow, in order. */
  firstPlaces(): Answer<number[]>;
  count(name: string): Answer<number>;
}

/** Data about runs that is kept beside the log. All of it can be recomputed. */
export interface RunIndex {
  /** The log's hash at a run's last line. It changes when the run gains a record, or anything before that is edited. */
  markOf(run: string): Answer<string | undefined>;
  /** Whether the log has, or once had, a run of this id. */
  has(run: string): Answer<boolean>;
  /** Up to `limit` summaries, in code point order from the id `from`. */
  list(filter: RunFilter, from: string, limit: number): Answer<RunSummary[]>;
  countOpen(): Answer<number>;
  /** Runs whose lines have changed since they were last summarised. */
  stale(limit: number): Answer<string[]>;
  countStale(): Answer<number>;
  /** Stores the summaries of runs that have been replayed. The caller holds the lock. */
  remember(runs: readonly Run[]): Answer<void>;
  /** The id of the seed that was created for each visit, if one was. */
  seedIds(places: readonly SeedPlace[]): Answer<(string | undefined)[]>;
  rememberSeed(place: SeedPlace, id: string): Answer<void>;
}

/** The name of the note that lists a shared log's frozen windows. */
export const FROZEN_NOTE = "frozen";

/** Bulk access to a shared log's notes. They store what a single host would keep in its own directories. */
export interface SharedNotes {
  /** The {@link FROZEN_NOTE} note, as of the last `refresh()`. A start is written only if it has not changed since. */
  frozen(): string | undefined;
  /** The notes whose names begin with a prefix. */
  read(prefix: string): Promise<Map<string, string>>;
  /** Writes notes and deletes those that are `null`, atomically. */
  write(changes: ReadonlyMap<string, string | null>): Promise<void>;
  /** Writes a note unless it exists, and returns the text that is stored. */
  claim(name: string, text: string): Promise<string>;
}

/** The workflow log. Properties are as of the last `refresh()`. Nothing is created before the first write. */
export interface RunLog extends Disposable {
  /** The log as messages name it. */
  readonly name: string;
  /** The log's hash after its first record, which stays the same wherever the log is kept. */
  readonly id: string | undefined;
  /** Changes whenever the log changes. */
  readonly stamp: string;
  /** The `key` records whose seals are valid. This process has checked each one itself. */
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

  /** Returns true only if the log is known, without asking a server, to be unchanged since the last `refresh()`. */
  isCurrent(): boolean;
  /** Loads whatever has been written since the last call. */
  refresh(): Promise<void>;
  /** Runs `work` as the only writer, on a refreshed log. */
  locked<T>(work: () => Answer<T>, options?: { create: boolean }): Promise<T>;
  /**
   * Runs `work`, which may append one record of a run, on a refreshed log. If another writer gets there first, `work`
   * is run again, so it must be safe to repeat up to its append.
   */
  moving<T>(run: string, work: () => Promise<T>): Promise<T>;
  /**
   * Appends one record durably, inside `locked` or `moving`, and returns its seq. `run` is the run's state after it.
   */
  append(record: JsonObject, run?: Run): Promise<number>;
  /**
   * Appends all the lines or none, inside `locked`. `runs` must have the runs' final states once `chunks` has been
   * consumed.
   */
  appendBatch(chunks: AsyncIterable<readonly string[]>, runs?: ReadonlyMap<string, Run>): Promise<void>;
  /** Takes the lock for a job that only one process may run at a time. Returns `undefined` if it is already held. */
  tryTurn(job: "reconcile" | "export"): Answer<Disposable | undefined>;

  /** Returns whether the log still begins with the records that an earlier head covered. */
  passesThrough(head: LogHead): Answer<boolean>;
  /** Streams the records from a seq up to another, or to the present end. */
  entries(fromSeq?: number, toSeq?: number): Iterable<LogEntry> | AsyncIterable<LogEntry>;
  entryAt(seq: number): Answer<Entry | undefined>;
  /** The records of one run, in order. */
  entriesOf(run: string): Answer<Iterable<Entry>>;
  findRun(run: string): Answer<StoredRun | undefined>;
  /** Who has signed with which key, or only one agent, in the order of the log. */
  signers(agent?: string): Answer<Signer[]>;
  /** The seqs of the lines that are not JSON and that name no run. */
  unreadable(): Answer<number[]>;
  /** Where a record is, for messages. */
  locate(seq: number): string;

  /** Reads one of the small documents that are kept beside the log. */
  readNote(name: string): Answer<string | undefined>;
  writeNote(name: string, text: string): Answer<void>;
}

/** Returns the versions that a run may follow: the one that its seal names, or all of them if it has no seal. */
export async function candidateVersions(
  { versions }: RunLog,
  name: string,
  digest: string | undefined,
): Promise<readonly Workflow[]> {
  if (digest === undefined) return await versions.all(name);
  const version = await versions.withDigest(name, digest);
  return version === undefined ? [] : [version];
}

/** Yields the lines of a log's first `records` records. */
export async function* logLines(log: RunLog, records: number): AsyncGenerator<string> {
  for await (const { text } of log.entries(0, records)) yield text;
}

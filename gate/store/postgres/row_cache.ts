import { type Kind, parseRow, type Row } from "../../model/rows.ts";
import { isStorable, type Key, type StoredRow } from "./statements.ts";

const MAX_ENTRIES = 200_000;
const MAX_CHARS = 32 << 20;
/** The longest list of changes that is passed on to other processes. */
const MAX_SHARED_CHARS = 256 << 10;
/**
 * The kind of row that is too large and too private to cache beyond a transaction, or to share with other processes.
 */
const UNCACHED: Kind = "reviewArguments";

/** A cached row. A null `json` means that the row is known not to exist. It is validated when it is first read. */
interface Entry {
  readonly owner: string | null;
  readonly json: string | null;
  row: Row | undefined;
}

/** The rows, and the owners' lists, that a batch asked for and the cache lacked. */
export interface Misses {
  readonly rows: readonly Key[];
  readonly owners: readonly Key[];
}

/** Caches some of a store's rows, exactly as they are at one version. A miss reads as absent and is recorded. */
export class RowCache {
  /** Unknown while the cache is new or has just been cleared. */
  version: number | undefined;
  readonly #entries = new Map<string, Entry>();
  /** The ids of each owner's rows. Only complete lists are cached, and each of their rows has an entry. */
  readonly #owned = new Map<string, Set<string>>();
  readonly #missedRows = new Map<string, Key>();
  readonly #missedOwners = new Map<string, Key>();
  readonly #missedPriors = new Map<string, Key>();
  #hasFetchedPriors = false;
  readonly #uncachedIds = new Set<string>();
  #chars = 0;

  row<K extends Kind>(kind: K, id: string): Row<K> | undefined {
    const key = `${kind} ${id}`;
    const entry = this.#entries.get(key);
    if (entry === undefined && isStorable(id)) this.#missedRows.set(key, [kind, id]);
    if (entry === undefined || entry.json === null) return undefined;
    // A key includes its kind, so the row under it is of that kind.
    return (entry.row ??= parseRow(kind, id, entry.json)) as Row<K>;
  }

  /**
   * Like `row`, but misses cause only one extra fetch in a transaction. A random id differs on each rerun, and would
   * otherwise miss for ever.
   */
  prior<K extends Kind>(kind: K, id: string): Row<K> | undefined {
    const key = `${kind} ${id}`;
    if (this.#entries.has(key)) return this.row(kind, id);
    if (isStorable(id)) this.#missedPriors.set(key, [kind, id]);
    return undefined;
  }

  ownedIds(kind: Kind, owner: string): string[] {
    const key = `${kind} ${owner}`;
    const ids = this.#owned.get(key);
    if (ids === undefined && isStorable(owner)) this.#missedOwners.set(key, [kind, owner]);
    return [...ids ?? []].sort();
  }

  /** Returns and clears the misses since the last call, if there are any. */
  takeMisses(): Misses | undefined {
    const isComplete = this.#missedRows.size + this.#missedOwners.size === 0;
    const isDone = isComplete && (this.#missedPriors.size === 0 || this.#hasFetchedPriors);
    // Only a run that missed nothing else has shown every row that will be written.
    this.#hasFetchedPriors = isComplete && !isDone;
    const rows = isDone ? [] : [...this.#missedRows.values(), ...this.#missedPriors.values()];
    this.#missedPriors.clear();
    if (isDone) return undefined;
    const misses = { rows, owners: [...this.#missedOwners.values()] };
    this.#missedRows.clear();
    this.#missedOwners.clear();
    return misses;
  }

  /**
   * Caches the rows that were fetched for some misses. `isWhole` says that all the rows that one owns were fetched too.
   */
  fill(misses: Misses, found: readonly (readonly [...StoredRow, isWhole: boolean])[]): void {
    const beginList = (key: string): void => {
      if (!this.#owned.has(key)) this.#owned.set(key, new Set());
      this.#chars += key.length;
    };
    for (const [kind, id] of misses.rows) this.#set(kind, id, { owner: null, json: null, row: undefined });
    for (const [kind, owner] of misses.owners) beginList(`${kind} ${owner}`);
    for (const [kind, id, , , isWhole] of found) if (isWhole) beginList(`${kind} ${id}`);
    for (const [kind, id, owner, json] of found) this.put([kind, id, owner, json]);
  }

  /** Caches a row's current value, or drops it if it was deleted. Passing `row` avoids parsing it again. */
  put([kind, id, owner, json]: StoredRow, row?: Row): void {
    const known = this.#entries.get(`${kind} ${id}`);
    if (json === null) return this.#delete(kind, id);
    if (known?.json !== json) this.#set(kind, id, { owner, json, row });
    if (owner !== null) this.#owned.get(`${kind} ${owner}`)?.add(id);
  }

  /**
   * Moves to a version, given what each commit since the cached version wrote. If any of that is unknown, everything is
   * dropped.
   */
  advance(version: number, commits: readonly (readonly StoredRow[] | null)[]): void {
    if (this.version !== version - commits.length || commits.includes(null)) this.clear();
    else for (const rows of commits) for (const row of rows ?? []) this.put(row);
    this.version = version;
  }

  /** Drops what must not outlast a transaction, and everything if there is too much. */
  trim(): void {
    for (const id of this.#uncachedIds) this.#delete(UNCACHED, id);
    this.#uncachedIds.clear();
    if (this.#entries.size + this.#owned.size > MAX_ENTRIES || this.#chars > MAX_CHARS) this.clear();
  }

  clear(): void {
    this.version = undefined;
    this.#entries.clear();
    this.#owned.clear();
    this.#chars = 0;
    this.takeMisses();
    this.#hasFetchedPriors = false;
  }

  #set(kind: Kind, id: string, entry: Entry): void {
    this.#delete(kind, id);
    this.#entries.set(`${kind} ${id}`, entry);
    this.#chars += id.length + (entry.json?.length ?? 0);
    if (kind === UNCACHED) this.#uncachedIds.add(id);
  }

  #delete(kind: Kind, id: string): void {
    const key = `${kind} ${id}`;
    const entry = this.#entries.get(key);
    if (entry === undefined) return;
    this.#entries.delete(key);
    this.#chars -= id.length + (entry.json?.length ?? 0);
    if (entry.owner !== null) this.#owned.get(`${kind} ${entry.owner}`)?.delete(id);
  }
}

/**
 * Returns a commit's rows as JSON for other processes' caches, or `null` if they are too large and those caches must be
 * cleared.
 */
export function sharedChanges(rows: readonly StoredRow[]): string | null {
  const shared = rows.filter(([kind]) => kind !== UNCACHED);
  const chars = shared.reduce((sum, [, id, , json]) => sum + id.length + (json?.length ?? 0), 0);
  return chars > MAX_SHARED_CHARS ? null : JSON.stringify(shared);
}

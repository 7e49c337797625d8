// Finds the log that a binding or a pin (a "tie") refers to, even if the log has since been moved.
import { isPin, type RunFacts, type Tie } from "../../gate/decide/bound_run.ts";
import { type Env, withSomeHome } from "../../host/paths.ts";
import { fateOf, hasOpenLog } from "../../shuttle/log/file/closed_log.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";
import { recordHash } from "../../shuttle/model/seal_record.ts";
import { VerifiedRuns } from "../../shuttle/runs/verified_runs.ts";
import { settingsFrom, type ShuttleSettings } from "../../shuttle/shuttle.ts";
import { openFileLog, openSharedLog } from "../open_log.ts";

/** How long an admission waits for a writer of the log, which may be the same agent whose call is being decided. */
const READ_TIMEOUT_MS = 5000;
const MAX_REMEMBERED = 10_000;

/** An open log with its cache of verified runs. `next` is a refresh that is scheduled but has not started. */
export interface Watch {
  readonly log: RunLog;
  readonly runs: VerifiedRuns<RunFacts>;
  next?: Promise<void>;
}

/** The logs that one gate reads. */
export class TiedLogs implements Disposable {
  readonly settings: ShuttleSettings;
  readonly #host = Deno.hostname();
  readonly #storeUrl: string | undefined;
  readonly #readOnly: boolean;
  /** Keyed by directory, or by "" for the shared log. */
  readonly #watches = new Map<string, Watch>();
  /** Where each tie's log was found, and its stamp then. */
  readonly #found = new Map<string, { watch: Watch; stamp: string }>();
  readonly #searches = new Map<string, Promise<Watch | undefined>>();

  constructor(env: Env, { readOnly = false, storeUrl = env("HEDDLE_STORE") } = {}) {
    // A service may have no home, and then has no key directory unless one is named.
    this.settings = settingsFrom(withSomeHome(env));
    this.#storeUrl = storeUrl || undefined;
    this.#readOnly = readOnly;
  }

  /**
   * Returns a tie's log, refreshed. It looks in the log's original directory, the shared store, and this host's state
   * directory. An out-of-date copy grants nothing extra, because the gate remembers each run's latest position.
   */
  async find(tie: Tie): Promise<Watch | undefined> {
    const last = this.#found.get(tie.id);
    if (last !== undefined) {
      const { watch, stamp } = last;
      await refresh(watch);
      // A file that has changed may have been moved or closed.
      if (watch.log.shared !== undefined || watch.log.stamp === stamp) return watch;
    }
    // Calls that arrive together share one search. One that joins late needs a refresh that starts after it.
    const found = await this.#searches.getOrInsertComputed(
      tie.id,
      () => this.#search(tie).finally(() => this.#searches.delete(tie.id)),
    );
    if (found !== undefined && found !== last?.watch) await refresh(found);
    return found;
  }

  [Symbol.dispose](): void {
    for (const { log } of this.#watches.values()) log[Symbol.dispose]();
  }

  async #search(tie: Tie): Promise<Watch | undefined> {
    const { logDir } = tie;
    const wasHere = tie.host === this.#host && fateOf(logDir) === undefined;
    for (const dir of new Set([...wasHere ? [logDir] : [], "", this.settings.stateDir, logDir])) {
      if (dir === "" ? this.#storeUrl === undefined : !hasOpenLog(dir)) continue;
      const watch = this.#watch(dir);
      await refresh(watch);
      if (!await isLogOf(tie, watch.log)) continue;
      if (this.#found.size > MAX_REMEMBERED) this.#found.clear();
      this.#found.set(tie.id, { watch, stamp: watch.log.stamp });
      return watch;
    }
    // No log matched. Whatever is in the original location now gives the most useful error.
    return wasHere || (logDir === "" && this.#storeUrl !== undefined) ? this.#watch(logDir) : undefined;
  }

  #watch(stateDir: string): Watch {
    return this.#watches.getOrInsertComputed(stateDir, () => {
      const log = stateDir === ""
        ? openSharedLog(this.settings, this.#storeUrl ?? "")
        : openFileLog({ ...this.settings, stateDir }, { readOnly: this.#readOnly });
      return { log, runs: new VerifiedRuns(log) };
    });
  }
}

/** Explains why a tie's log cannot be found. */
export function describeMissingLog({ host, logDir }: Tie): string {
  return `its log, which was in ${logDir} on host '${host}', is not in use here; \`heddle move-log\` shares a log with other hosts`;
}

/**
 * Returns whether a log is the one that a tie refers to. A tie from before logs had ids is matched by a record: its
 * run's start, or its workflow's definition.
 */
async function isLogOf(tie: Tie, log: RunLog): Promise<boolean> {
  if (tie.log !== undefined) return tie.log === log.id;
  if (isPin(tie)) return await log.versions.withDigest(tie.name, tie.definition) !== undefined;
  const [first] = await log.entriesOf(tie.run);
  return first !== undefined && recordHash(first.record, null) === tie.start;
}

/** Refreshes a log. Calls that arrive together share one refresh, which starts after the last of them has arrived. */
function refresh(watch: Watch): Promise<void> {
  const { log } = watch;
  return watch.next ??= Promise.resolve().then(() => {
    watch.next = undefined;
    return log.shared ? log.refresh() : log.isCurrent() ? undefined : withReadTimeout(log.refresh());
  });
}

/**
 * Rejects if `work` outlasts the read timeout. It avoids `withTimeout`, which would load setTimeout and make a hook a
 * tenth slower.
 */
function withReadTimeout<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timeout = AbortSignal.timeout(READ_TIMEOUT_MS);
    timeout.onabort = () => reject(new Error(`it has been locked for ${READ_TIMEOUT_MS} ms`));
    work.then(resolve, reject).finally(() => timeout.onabort = null);
  });
}

// Which workflow log a process uses: its host's own, or the one in the gate's PostgreSQL schema.
import type { PostgresLink } from "../gate/store/postgres/link.ts";
import { parseStoreUrl } from "../gate/store/postgres/parse_store_url.ts";
import { Failure } from "../host/failure.ts";
import type { Env } from "../host/paths.ts";
import { localRoots, sharedRoots } from "../shuttle/keys/operator.ts";
import { hasOpenLog } from "../shuttle/log/file/closed_log.ts";
import { FileLog, type LogOptions } from "../shuttle/log/file/file_log.ts";
import type { Database } from "../shuttle/log/postgres/database.ts";
import { PostgresLog } from "../shuttle/log/postgres/postgres_log.ts";
import type { RunLog } from "../shuttle/log/run_log.ts";
import type { ShuttleSettings } from "../shuttle/shuttle.ts";

type Dirs = Pick<ShuttleSettings, "keyDir" | "stateDir">;

/** Opens the shared log if `HEDDLE_STORE` is set and the host has none of its own in use, and otherwise the file. */
export function openLog(dirs: Dirs, env: Env, options?: LogOptions): RunLog {
  const url = env("HEDDLE_STORE");
  return url && !hasOpenLog(dirs.stateDir) ? openSharedLog(dirs, url) : openFileLog(dirs, options);
}

/** Opens the log in a state directory. */
export function openFileLog(dirs: Dirs, options?: LogOptions): FileLog {
  return new FileLog(dirs.stateDir, { ...options, roots: () => localRoots(dirs) });
}

/** Opens the log in a store. It connects when it is first used. */
export function openSharedLog(dirs: Dirs, url: string): PostgresLog {
  const log: PostgresLog = new PostgresLog(database(url), () => sharedRoots(dirs, log.firstOperatorSeal?.key));
  return log;
}

function database(url: string): Database {
  let link: PostgresLink | undefined;
  let opening: Promise<unknown> = Promise.resolve();
  let isClosed = false;
  async function connect(create: boolean): Promise<void> {
    if (link !== undefined || isClosed) return;
    const { linkToStore } = await import("../gate/store/postgres/open_postgres.ts");
    link = await linkToStore(url, { existing: !create }).catch((error) => {
      if (error instanceof Failure && error.code === "not_found") return undefined;
      throw error;
    });
  }
  return {
    name: parseStoreUrl(url).name,
    async open({ create }) {
      if (link !== undefined) return true;
      const result = opening.then(() => connect(create));
      opening = result.catch(() => {});
      await result;
      return link !== undefined;
    },
    use: (work) => link?.use(work) ?? Promise.reject(new Failure("store_unavailable", "the log has been closed")),
    another: () => database(url),
    [Symbol.dispose]() {
      isClosed = true;
      void opening.then(() => link?.close()).catch(() => {});
    },
  };
}

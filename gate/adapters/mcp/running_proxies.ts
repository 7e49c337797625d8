// Lets a hook see which proxies its own host has started. The host's configuration cannot tell: it may have changed
// since the host read it. So each proxy holds a file lock for as long as it runs.
import { unlessMissing } from "../../../host/failure.ts";
import { defaultDir } from "../../../host/paths.ts";
import { createPrivate, makePrivateDir, writeAll } from "../../../host/private_files.ts";
import { gateSettings, storeName } from "../../store/settings.ts";

/** A proxy that serves the process that started it. */
export interface RunningProxy {
  readonly agentId: string;
  /** The name that the host knows the server by. */
  readonly server: string;
  readonly relativeTo?: string;
  readonly hostPid: number;
}

/** Announces this process as a proxy, until the result is disposed of or the process ends. */
export function announceProxy(proxy: Omit<RunningProxy, "hostPid">): Disposable {
  const dir = proxiesDir();
  makePrivateDir(dir);
  for (const { name } of Deno.readDirSync(dir)) {
    if (readIfLocked(`${dir}/${name}`) === undefined) unlessMissing(() => Deno.removeSync(`${dir}/${name}`));
  }
  const name = crypto.randomUUID();
  const path = `${dir}/${name}`;
  // It is locked before it enters the directory, or another proxy that starts now could take it for a stale one.
  const draft = `${dir}-${name}.tmp`;
  const file = createPrivate(draft);
  file.lockSync(true);
  writeAll(file, JSON.stringify({ ...proxy, hostPid: Deno.ppid, store: storeName(gateSettings()) }));
  Deno.renameSync(draft, path);
  return {
    [Symbol.dispose](): void {
      file.close();
      unlessMissing(() => Deno.removeSync(path));
    },
  };
}

/** Returns the running proxies that use the same store as this process. */
export function runningProxies(): RunningProxy[] {
  const dir = proxiesDir();
  return (unlessMissing(() => [...Deno.readDirSync(dir)]) ?? [])
    .map(({ name }) => JSON.parse(readIfLocked(`${dir}/${name}`) || "{}"))
    .filter(({ store }) => store === storeName(gateSettings()));
}

function proxiesDir(): string {
  return `${defaultDir("gate")}/proxies`;
}

function readIfLocked(path: string): string | undefined {
  return unlessMissing(() => {
    using file = Deno.openSync(path);
    return file.tryLockSync(false) ? undefined : Deno.readTextFileSync(path);
  });
}

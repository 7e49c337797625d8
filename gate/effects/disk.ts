import { normalize, resolve } from "./within.ts";

/** The most Git commands that one call runs, and the timeout of each. Past either limit, the worst is assumed. */
const MAX_GIT_RUNS = 24;
const GIT_TIMEOUT_MS = 3000;
const HEAD_BYTES = 8192;

/**
 * Overrides the settings with which a repository could make a read-only Git command start a program. The repository's
 * filters are overridden too, in `localDisk`.
 */
const INERT_CONFIG = { "core.fsmonitor": "false", "core.hooksPath": "/dev/null", "protocol.allow": "never" };

/** The analyser's only access to the machine. Paths are absolute, and whatever cannot be read counts as missing. */
export interface Disk {
  /** Whether the disk cannot be inspected, so that any file may exist. */
  readonly isBlind: boolean;
  kind(path: string): "file" | "dir" | undefined;
  /** The path with its symlinks followed. */
  real(path: string): string;
  names(dir: string): string[];
  /** The start of a regular file. */
  head(path: string): string | undefined;
  /** Runs a read-only Git command and returns its output, or undefined if it fails. */
  git(dir: string, args: readonly string[]): Promise<string | undefined>;
}

/** A disk that cannot be inspected, for a call that will run on another machine, or not at all. */
export const NO_DISK: Disk = {
  isBlind: true,
  kind: () => undefined,
  real: normalize,
  names: () => [],
  head: () => undefined,
  git: () => Promise.resolve(undefined),
};

/** Returns a view of this machine's files. It caches what it reads, so create one for each call. */
export function localDisk(): Disk {
  const answers = new Map<string, Promise<string | undefined>>();
  const run = (dir: string, args: readonly string[], config: Record<string, string>): Promise<string | undefined> =>
    answers.getOrInsertComputed(
      [dir, ...args].join("\0"),
      () => answers.size < MAX_GIT_RUNS ? runGit(["-C", dir, ...args], config) : Promise.resolve(undefined),
    );
  const real = cached(resolve);
  const names = cached((dir) => Array.from(Deno.readDirSync(dir), ({ name }) => name));
  return {
    isBlind: false,
    kind: cached((path) => Deno.statSync(path).isDirectory ? "dir" : "file"),
    real: (path) => normalize(real(path) ?? path),
    names: (dir) => names(dir) ?? [],
    head: cached(readHead),
    async git(dir, args) {
      // To compare a file with the index, Git runs the clean filter that the repository names for it.
      const keys = await run(dir, ["config", "-z", "--list", "--name-only"], INERT_CONFIG);
      if (keys === undefined) return undefined;
      const filters = keys.split("\0").filter((key) => key.startsWith("filter.")).map((key) => [key, ""]);
      return await run(dir, args, { ...INERT_CONFIG, ...Object.fromEntries(filters) });
    },
  };
}

function cached<T>(look: (path: string) => T): (path: string) => T | undefined {
  const seen = new Map<string, T | undefined>();
  return (path) =>
    seen.getOrInsertComputed(path, () => {
      try {
        return look(path);
      } catch {
        return undefined;
      }
    });
}

function readHead(path: string): string | undefined {
  // Opening a named pipe would wait for a writer.
  if (!Deno.statSync(path).isFile) return undefined;
  using file = Deno.openSync(path);
  const bytes = new Uint8Array(HEAD_BYTES);
  return new TextDecoder().decode(bytes.subarray(0, file.readSync(bytes) ?? 0));
}

async function runGit(args: string[], config: Record<string, string>): Promise<string | undefined> {
  const settings = Object.entries(config);
  const env = Object.fromEntries([
    ...["PATH", "HOME", "XDG_CONFIG_HOME"].map((name) => [name, Deno.env.get(name) ?? ""]),
    ...Object.entries({ GIT_OPTIONAL_LOCKS: "0", GIT_NO_LAZY_FETCH: "1", GIT_CONFIG_COUNT: `${settings.length}` }),
    ...settings.flatMap(([key, value], at) => [[`GIT_CONFIG_KEY_${at}`, key], [`GIT_CONFIG_VALUE_${at}`, value]]),
  ]);
  try {
    const signal = AbortSignal.timeout(GIT_TIMEOUT_MS);
    // It starts in the root directory so that a relative entry of PATH cannot find a `git` in the project.
    const options = { args, env, clearEnv: true, cwd: "/", stdin: "null", stderr: "null", signal } as const;
    const { success, stdout } = await new Deno.Command("git", options).output();
    return success ? new TextDecoder().decode(stdout) : undefined;
  } catch {
    return undefined;
  }
}

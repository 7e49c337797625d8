import { Failure, unlessMissing } from "../../host/failure.ts";
import { IS_WINDOWS, parentOf } from "../../host/paths.ts";
import { makePrivateDir } from "../../host/private_files.ts";

const WRITABLE_BY_OTHERS = 0o022;
const STICKY = 0o1000;

/** Returns the paths of a database and its side files. */
export function databaseFiles(path: string): string[] {
  return ["", "-wal", "-shm", "-journal", ".lock"].map((suffix) => path + suffix);
}

/**
 * Makes the directories of state files, and checks that nobody else could have changed or swapped those files.
 * Modes are never repaired, since by then the harm may be done.
 * @throws {Failure} `store_unavailable`, saying what to change.
 */
export function requirePrivateState(paths: readonly string[]): void {
  const realDirs = new Map<string, string>();
  const seen = new Set<string>();
  for (const path of paths) {
    if (path === ":memory:" || path.startsWith("file:")) throw unsafe(path, "is not a plain file name");
    const dir = parentOf(path);
    if (!realDirs.has(dir)) realDirs.set(dir, requirePrivateDir(dir));
    const realPath = `${realDirs.get(dir)}/${path.split(/[/\\]/).at(-1)}`;
    if (seen.has(realPath)) throw unsafe(path, "is named for two purposes; give each file its own path");
    seen.add(realPath);
    requirePrivateFile(path);
  }
}

function requirePrivateDir(dir: string): string {
  makePrivateDir(dir);
  const realDir = Deno.realPathSync(dir);
  if (IS_WINDOWS) return realDir;
  const { uid, mode } = Deno.statSync(realDir);
  if (uid !== Deno.uid()) throw unsafe(dir, "belongs to another user; run as that user, or choose another directory");
  if ((mode ?? 0) & WRITABLE_BY_OTHERS) throw unsafe(dir, "can be written by others; use a directory of mode 700");
  for (let below = realDir, above = parentOf(below); above !== below; below = above, above = parentOf(below)) {
    const aboveMode = Deno.statSync(above).mode ?? 0;
    if (aboveMode & WRITABLE_BY_OTHERS && !(aboveMode & STICKY)) {
      throw unsafe(above, "can be written by others, who could swap the state under it; chmod go-w it");
    }
  }
  return realDir;
}

function requirePrivateFile(path: string): void {
  const info = unlessMissing(() => Deno.lstatSync(path));
  if (info === undefined) return;
  if (!info.isFile) throw unsafe(path, "must be a regular file, not a link or a directory");
  if (IS_WINDOWS) return;
  if (info.uid !== Deno.uid()) throw unsafe(path, "belongs to another user");
  if ((info.nlink ?? 1) > 1) throw unsafe(path, "has a second hard link; remove that");
  const mode = (info.mode ?? 0) & 0o7777;
  if (mode !== 0o600) throw unsafe(path, `has mode ${mode.toString(8)}; check who could reach it, then chmod 600 it`);
}

function unsafe(path: string, why: string): Failure {
  return new Failure("store_unavailable", `'${path}' ${why}`);
}

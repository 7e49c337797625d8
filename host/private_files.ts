import { unlessMissing } from "./failure.ts";
import { IS_WINDOWS, parentOf } from "./paths.ts";

/** Creates a directory and its missing parents, each 0700 under any umask. */
export function makePrivateDir(path: string): void {
  if (unlessMissing(() => Deno.statSync(path)) !== undefined) return;
  const parent = parentOf(path);
  if (parent !== path) makePrivateDir(parent);
  try {
    Deno.mkdirSync(path, { mode: 0o700 });
  } catch (error) {
    if (error instanceof Deno.errors.AlreadyExists) return;
    throw error;
  }
  if (!IS_WINDOWS) Deno.chmodSync(path, 0o700);
  syncDir(parent);
}

/** Creates an empty 0600 file, durably, unless the name is taken. Returns whether it created one. */
export function touchPrivate(path: string): boolean {
  if (unlessMissing(() => Deno.lstatSync(path)) !== undefined) return false;
  try {
    createPrivate(path).close();
  } catch (error) {
    if (error instanceof Deno.errors.AlreadyExists) return false;
    throw error;
  }
  syncDir(parentOf(path));
  return true;
}

/** Opens a file, first creating it 0600 if it is absent. */
export function openPrivate(path: string, options: Deno.OpenOptions): Deno.FsFile {
  touchPrivate(path);
  return Deno.openSync(path, options);
}

/**
 * Creates a 0600 file and opens it for writing.
 * @throws {Deno.errors.AlreadyExists} when the name is taken, by a symlink too.
 */
export function createPrivate(path: string): Deno.FsFile {
  const file = Deno.openSync(path, { write: true, createNew: true, mode: 0o600 });
  if (!IS_WINDOWS) Deno.chmodSync(path, 0o600);
  return file;
}

/**
 * Writes a whole 0600 file so that a crash leaves all of it or none.
 * @throws {Deno.errors.AlreadyExists} when the name is taken and `replace` is not set.
 */
export function writePrivate(path: string, content: string | Uint8Array, options: { replace?: boolean } = {}): void {
  const draft = `${path}.${crypto.randomUUID()}.tmp`;
  try {
    {
      using file = createPrivate(draft);
      writeAll(file, content);
      file.syncSync();
    }
    if (options.replace) Deno.renameSync(draft, path);
    else Deno.linkSync(draft, path);
  } finally {
    unlessMissing(() => Deno.removeSync(draft));
  }
  syncDir(parentOf(path));
}

const encoder = new TextEncoder();

/** Writes all of `content`, continuing after short writes. */
export function writeAll(sink: { writeSync(bytes: Uint8Array): number }, content: string | Uint8Array): void {
  let bytes = typeof content === "string" ? encoder.encode(content) : content;
  while (bytes.length > 0) bytes = bytes.subarray(sink.writeSync(bytes));
}

/** Makes a directory's new and renamed entries survive a power cut. */
export function syncDir(path: string): void {
  if (IS_WINDOWS) return;
  using dir = Deno.openSync(path);
  dir.syncSync();
}

/** Lists the names in a directory. One that does not exist has none. */
export function namesIn(dir: string): string[] {
  return unlessMissing(() => Array.from(Deno.readDirSync(dir), ({ name }) => name)) ?? [];
}

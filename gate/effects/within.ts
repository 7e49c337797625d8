import { Failure, unlessMissing } from "../../host/failure.ts";
import { IS_WINDOWS, isUnder } from "../../host/paths.ts";

/** Linux's own limits. */
export const MAX_PATH_CHARS = 4096;
const MAX_LINKS = 40;
/** Directories through which macOS gives any file a second path, without a symlink. */
const MACOS_ALIASES = /^\/(System\/Volumes\/Data|\.vol|\.nofollow|\.resolve)(\/|$)/i;

/**
 * Returns whether `path` is `root` or is under it, once `..` and symlinks are resolved. Neither has to exist.
 * @throws {Failure} when the answer depends on which program opens the path, or a part of it cannot be read.
 */
export function within(path: string, root: string, cwd: string | undefined): boolean {
  if (IS_WINDOWS) throw refuse("Windows paths are not supported");
  if (!root.startsWith("/")) throw refuse("the root is not an absolute path");
  const full = anchor(path, cwd);
  const real = resolve(full);
  if (Deno.build.os === "darwin" && MACOS_ALIASES.test(real)) throw refuse("macOS has a second name for that path");
  // A resolved path contains no symlink, so a root that is its prefix needs no resolving.
  const realRoot = isUnder(real, root) ? root : resolve(root);
  const inside = isUnder(real, realRoot);
  // The kernel resolves a symlink before the `..` that follows it, but many tools remove `link/..` first.
  if (full.includes("/..") && isUnder(resolve(normalize(full)), realRoot) !== inside) {
    throw refuse("the path has '..' after a symlink, which tools read in two ways");
  }
  return inside;
}

function anchor(path: string, cwd: string | undefined): string {
  if (path.length > MAX_PATH_CHARS) throw refuse(`the path is longer than ${MAX_PATH_CHARS} characters`);
  if (/^([~$"'\s]|[a-z]+:\/)|["'\s]$/i.test(path)) {
    throw refuse("tools expand or trim a path with ~, $, a scheme, quotes or spaces at an end; give it in full");
  }
  if (path === "" || path.includes("\0") || !path.isWellFormed()) throw refuse("the value is not a path");
  if (path.startsWith("/")) return path;
  if (!cwd?.startsWith("/")) throw refuse("the path is relative and the call came with no directory; give it in full");
  return anchor(`${cwd}/${path}`, undefined);
}

/** Removes `.`, `..` and repeated slashes from an absolute path, without looking at the disk. */
export function normalize(path: string): string {
  const parts: string[] = [];
  for (const part of path.split("/")) {
    if (part === "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return `/${parts.join("/")}`;
}

/**
 * Resolves every symlink in an absolute path. The path need not exist.
 * @throws {Failure} when a part of it cannot be read.
 */
export function resolve(path: string): string {
  try {
    // Fast path: most paths contain no symlink. A missing file throws, which is slow, so look it up only once.
    const cut = path.lastIndexOf("/");
    const [dir, name] = [path.slice(0, cut), path.slice(cut + 1)];
    const known = inspect(dir, name) === undefined ? dir : path;
    return unlessMissing(() => Deno.realPathSync(known)) === known ? path : walk(path);
  } catch (error) {
    throw error instanceof Failure ? error : refuse("a part of the path cannot be read");
  }
}

/** Resolves part by part, which also follows a link to a file that does not exist yet. */
function walk(path: string): string {
  const ahead = path.split("/").reverse();
  const missing: string[] = [];
  let found = "";
  let links = 0;
  for (let part; (part = ahead.pop()) !== undefined;) {
    if (part === "" || part === ".") continue;
    if (part === "..") {
      if (missing.pop() === undefined) found = found.slice(0, Math.max(0, found.lastIndexOf("/")));
      continue;
    }
    const entry = missing.length === 0 ? inspect(found, part) : undefined;
    if (entry === undefined) missing.push(part);
    else if (!entry.isSymlink) found += `/${part}`;
    else {
      if (++links > MAX_LINKS) throw refuse("the path has too many symlinks");
      if (isUnder(found, "/proc")) throw refuse("a link in /proc leads somewhere else for each process");
      const target = Deno.readLinkSync(`${found}/${part}`);
      if (target.startsWith("/")) found = "";
      ahead.push(...target.split("/").reverse());
    }
  }
  // On a file system that ignores case, this returns each name as it is stored.
  return normalize([Deno.realPathSync(found || "/"), ...missing].join("/"));
}

function inspect(dir: string, name: string): Deno.FileInfo | undefined {
  const look = (spelling: string) => unlessMissing(() => Deno.lstatSync(`${dir}/${spelling}`));
  const entry = look(name);
  if (entry === undefined && [name.normalize("NFC"), name.normalize("NFD")].some((it) => it !== name && look(it))) {
    throw refuse("a name in the path exists in another Unicode form, which some tools would open");
  }
  return entry;
}

function refuse(why: string): Failure {
  return new Failure("rule_error", `within(): ${why}`);
}

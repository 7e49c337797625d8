// Finds the files with work that Git cannot restore.
import { matches } from "../../host/pattern.ts";
import type { Disk } from "./disk.ts";
import { DATA_FILES, LEFTOVERS, OUTPUT_DIRS, SAMPLES, SECRET_FILES } from "./programs/file_names.ts";
import { baseName, isOneOf } from "./words.ts";

/** The most directories that one search for files enters, and the most ordinary names that it looks at in each. */
const MAX_SEARCHED = 200;

/** A file whose contents are in no commit. */
export interface Unsaved {
  readonly path: string;
  /** An `ignored` file is listed only if it is a secret or a database. `changed` may be staged as well. */
  readonly state: "staged" | "changed" | "untracked" | "ignored";
}

/** Returns the unsaved files of a work tree, or undefined if `git status` fails. */
export async function unsavedIn(root: string, disk: Disk): Promise<Unsaved[] | undefined> {
  const flags = ["--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty"];
  const status = await disk.git(root, ["status", "--porcelain", "-z", ...flags]);
  return status?.split("\0").slice(0, -1).flatMap((line): Unsaved[] => {
    const [code, name] = [line.slice(0, 2), line.slice(3)];
    const path = `${root}/${name.replace(/\/$/, "")}`;
    if (code === "??") return isOutput(name) ? [] : [{ path, state: "untracked" }];
    if (code === "!!") {
      const files = !name.endsWith("/") ? [path] : isOutput(name) ? [] : filesUnder(path, disk);
      return files.filter(isPrecious).map((path) => ({ path, state: "ignored" }));
    }
    // A deleted file is still in the last commit.
    return /^(D | D)$/.test(code) ? [] : [{ path, state: code[1] === " " ? "staged" : "changed" }];
  });
}

/** Lists the files under a directory, leaving out build output. It stops at a limit, so the list may be partial. */
export function filesUnder(root: string, disk: Disk): string[] {
  const [dirs, files] = [[root], [] as string[]];
  for (const dir of dirs) {
    for (const name of disk.names(dir).filter((name, at) => at < MAX_SEARCHED || isPrecious(name))) {
      const path = `${dir}/${name}`;
      if (disk.kind(path) !== "dir") files.push(path);
      else if (dirs.length < MAX_SEARCHED && !isOneOf(name, OUTPUT_DIRS)) dirs.push(path);
    }
  }
  return files;
}

/** Whether a path, relative to its project, is build output or a leftover. */
export function isOutput(relative: string): boolean {
  return isOneOf(baseName(relative), LEFTOVERS) || relative.split("/").some((part) => isOneOf(part, OUTPUT_DIRS));
}

/**
 * Returns whether a file's name marks it as a database or a secret, which people keep out of Git and cannot recreate.
 */
export function isPrecious(path: string): boolean {
  const name = baseName(path);
  return isOneOf(name, `${DATA_FILES}|${SECRET_FILES}`) && !isOneOf(name, `${SAMPLES}|${LEFTOVERS}`);
}

/** Returns whether a glob matches a file or, with `deep`, a directory above it. Both are absolute. */
export function selects(glob: string, file: string, deep: boolean): boolean {
  if (!/[*?[]/.test(glob)) return file === glob || deep && (glob === "/" || file.startsWith(`${glob}/`));
  const wanted = glob.split("/");
  // A shell's `*` skips hidden names. A glob with `**` represents a `find` search, which does not skip them.
  const seesHidden = wanted.includes("**");
  let reached = new Set([0]);
  for (const name of file.split("/")) {
    const next = new Set<number>();
    for (const at of reached) {
      const part = wanted[at] ?? "\0";
      if (part === "**") {
        next.add(at);
        reached.add(at + 1);
      } else if (part === name || (seesHidden || part[0] === "." || name[0] !== ".") && matches(asStars(part), name)) {
        next.add(at + 1);
      }
    }
    reached = next;
    if (deep && reached.has(wanted.length)) return true;
  }
  return reached.has(wanted.length);
}

function asStars(glob: string): string {
  return glob.replace(/\?|\[[^\]]{1,40}\]/g, "*");
}

import { matches } from "../../../host/pattern.ts";
import { normalize, resolve } from "../../effects/within.ts";
import type { Guarded } from "../../model/guarded.ts";

/** A file or directory that the guard keeps agents from. */
export interface Place {
  readonly contains: Guarded;
  /** An absolute path, or a relative one that counts in any directory. */
  readonly path: string;
  /** Whether what lies under it is free. Naming the directory itself is how it would be moved or removed. */
  readonly alone?: boolean;
}

/** Gives the function that tells which place an absolute path names: as it is written, by symlinks, or as a glob. */
export function placeFinder(places: readonly Place[]): (path: string) => Guarded | undefined {
  const looked: Looked = new Map();
  const spellings = (path: string): string[] => spellingsOf(path, looked);
  const known = places.flatMap(({ contains, path, alone }) => {
    const anchored = path.startsWith("/");
    return (anchored ? spellings(path) : [`/${path}`]).map((path) => ({
      contains,
      alone,
      anchored,
      parts: partsOf(path),
    }));
  });
  return (path) => {
    for (const named of spellings(path).map(partsOf)) {
      const found = known.find(({ parts, anchored, alone }) => {
        const last = named.length - parts.length;
        for (let from = alone ? last : 0; from >= 0 && from <= (anchored ? Math.min(0, last) : last); from++) {
          if (parts.every((part, at) => fits(named[from + at] ?? "", part))) return true;
        }
        return false;
      });
      if (found !== undefined) return found.contains;
    }
    return undefined;
  };
}

/** Whether this user finds anything at an absolute path. */
export function pathExists(path: string): boolean {
  return look(path) !== null;
}

/** The system follows a link before the `..` after it; many tools drop the pair first. */
function spellingsOf(path: string, looked: Looked): string[] {
  const written = normalize(path);
  const real = (path.includes("/..") ? [path, written] : [written]).map((spelling) => follow(spelling, looked));
  return [...new Set([written, ...real])];
}

/** Where each path that has been looked at leads, or null if nothing is there. */
type Looked = Map<string, string | null>;

/** Follows links part by part. Most names share their directories and are not files, and each miss is expensive. */
function follow(path: string, looked: Looked): string {
  const parts = path.split("/");
  let real = "";
  for (let at = 1; at < parts.length; at++) {
    const next = `${real}/${parts[at]}`;
    const found = looked.getOrInsertComputed(next, look);
    if (found === null) return normalize([real, ...parts.slice(at)].join("/"));
    real = found;
  }
  return normalize(real);
}

function look(path: string): string | null {
  try {
    return Deno.lstatSync(path).isSymlink ? resolve(path) : normalize(path);
  } catch {
    // What this user cannot follow, the agent cannot follow either.
    return null;
  }
}

/** Splits a path for comparison. Case and Unicode form are dropped, as some file systems drop them. */
function partsOf(path: string): string[] {
  return path.normalize().toLowerCase().split("/").slice(1);
}

/** A shell's `*` passes over names that start with a dot, and `.*` is far more often a regular expression. */
function fits(named: string, part: string): boolean {
  if (named === part) return true;
  if (!/[*?]/.test(named) || (part.startsWith(".") && !named.startsWith(part.slice(0, 2)))) return false;
  return matches(named.replaceAll("?", "*"), part);
}

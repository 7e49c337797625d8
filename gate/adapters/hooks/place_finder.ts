import { matches } from "../../../host/pattern.ts";
import { normalize, resolve } from "../../effects/within.ts";
import type { Guarded } from "../../model/guarded.ts";

/** A file or directory that the guard protects from agents. */
export interface Place {
  readonly contains: Guarded;
  /** An absolute path, or a relative one that matches in any directory. */
  readonly path: string;
  /** Whether only the directory itself is protected, and not its contents. This stops it being moved or removed. */
  readonly alone?: boolean;
}

/**
 * Returns a function that finds the protected place that an absolute path names, directly, through symlinks or as a
 * glob.
 */
export function placeFinder(places: readonly Place[]): (path: string) => Guarded | undefined {
  const cache: PathCache = new Map();
  const spellings = (path: string): string[] => spellingsOf(path, cache);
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

/** Returns whether an absolute path exists and this user can reach it. */
export function pathExists(path: string): boolean {
  return resolveIfExists(path) !== null;
}

/**
 * Returns a path as written and with its symlinks resolved. A path with `..` is resolved in two ways: the kernel
 * resolves a symlink before the `..` that follows it, but many tools remove `link/..` first.
 */
function spellingsOf(path: string, cache: PathCache): string[] {
  const written = normalize(path);
  const real = (path.includes("/..") ? [path, written] : [written]).map((spelling) => follow(spelling, cache));
  return [...new Set([written, ...real])];
}

/** A cache of what each path resolves to, or null if it does not exist. */
type PathCache = Map<string, string | null>;

/**
 * Resolves symlinks one component at a time, with a cache. Most names share their directories and do not exist, and
 * each failed lookup is expensive.
 */
function follow(path: string, cache: PathCache): string {
  const parts = path.split("/");
  let real = "";
  for (let at = 1; at < parts.length; at++) {
    const next = `${real}/${parts[at]}`;
    const found = cache.getOrInsertComputed(next, resolveIfExists);
    if (found === null) return normalize([real, ...parts.slice(at)].join("/"));
    real = found;
  }
  return normalize(real);
}

function resolveIfExists(path: string): string | null {
  try {
    return Deno.lstatSync(path).isSymlink ? resolve(path) : normalize(path);
  } catch {
    // What this user cannot follow, the agent cannot follow either.
    return null;
  }
}

/** Splits a path for comparison. It ignores case and Unicode form, as some file systems do. */
function partsOf(path: string): string[] {
  return path.normalize().toLowerCase().split("/").slice(1);
}

/**
 * Returns whether a path component, which may be a glob, matches a protected name. A glob matches a hidden name only if
 * it has the same first two characters: a shell's `*` skips hidden names, and `.*` is usually a regular expression.
 */
function fits(named: string, part: string): boolean {
  if (named === part) return true;
  if (!/[*?]/.test(named) || (part.startsWith(".") && !named.startsWith(part.slice(0, 2)))) return false;
  return matches(named.replaceAll("?", "*"), part);
}

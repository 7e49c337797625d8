// The effects of what a command or a file tool does to files.
import { isUnder, parentOf } from "../../host/paths.ts";
import type { Effect, EffectName } from "../model/effect.ts";
import type { Access } from "./accesses.ts";
import { isSecret } from "./is_secret.ts";
import { DATA_FILES, SHIPPED_DIRS } from "./programs/file_names.ts";
import { isStream, rootOf, type Surroundings, zoneOf } from "./project.ts";
import { anchor, type Run } from "./shell/reading.ts";
import { MAX_PATH_CHARS, normalize } from "./within.ts";
import { listed } from "./wording.ts";
import { baseName, isOneOf, UNKNOWN } from "./words.ts";
import { filesUnder, isOutput, isPrecious, selects, type Unsaved, unsavedIn } from "./work_tree.ts";

/** An effect on one file. Those with the same description are reported together. */
interface Touch {
  readonly name: EffectName;
  /** The description, with `%` for the files. */
  readonly does: string;
  readonly path: string;
  readonly safer?: string;
}

type Role = Access["role"];

const REMOVES = "delete|wipe|empty";
const VERBS: Partial<Record<Role, string>> = {
  ...{ append: "changes", edit: "changes", write: "writes", into: "writes to" },
  ...{ empty: "empties", move: "moves", delete: "deletes", wipe: "deletes" },
};
const SHOWS: Partial<Record<Role, string>> = { read: "reads", copy: "copies", commit: "commits", send: "sends" };
const DEVICE = /^\/dev\/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper\/|md\d)/;
/** Files in `.git` that contain no work. */
const GIT_DISPOSABLE = "*.lock|hooks*|info/*|*_HEAD|*_MSG|*_EDITMSG|gc.log|rebase-*|config";

/**
 * Returns the effects that some commands would have on files. `newTrees` are the work trees that they add to the
 * project.
 */
export async function fileEffects(
  runs: readonly Pick<Run, "program" | "args" | "accesses" | "dirs" | "place" | "feeds">[],
  around: Surroundings,
  newTrees: readonly string[] = [],
): Promise<Effect[]> {
  const touches: Touch[] = [];
  const seen = new Set<string>();
  const trees = new Map<string, Promise<Unsaved[] | undefined>>();
  const unsaved = (root: string) => trees.getOrInsertComputed(root, () => unsavedIn(root, around.disk));
  const isInNewTree = (path: string | undefined): boolean =>
    path !== undefined && newTrees.some((root) => isUnder(normalize(path), root));
  const tested = new Set<string>();
  /**
   * The original path of each file that the line has moved. An entry is dropped when the file is moved or copied again.
   */
  const origins = new Map<string, string>();
  const lastListing = runs.findLastIndex(({ program, args, feeds = "pipe" }) =>
    isOneOf(program, "env|printenv") && args.length === 0 && feeds === "pipe"
  );
  for (const [at, { program, accesses, dirs, place, feeds: output }] of runs.entries()) {
    // Settings that are loaded into variables are shown by a later `env`.
    const isListed = at < lastListing && (output === "variables" || isOneOf(program, "source|."));
    const feeds = isListed ? undefined : output;
    if (isOneOf(program, "test|[")) accesses.forEach(({ path }) => tested.add(path));
    for (const given of accesses) {
      const access: Access = isListed && given.role === "use" && program !== "" ? { ...given, role: "read" } : given;
      if (access.role === "use" || access.role === "name" || access.path === "") continue;
      for (const dir of dirs) {
        const [{ role }, path] = [access, locate(access, dir, around)];
        const to = access.to === undefined ? undefined : anchor(access.to, dir);
        const key = [role, path, to, place, feeds].join("\0");
        if (seen.has(key) || isStream(path)) continue;
        seen.add(key);
        // Settings that are only counted, loaded into variables or copied to a new work tree are not shown to anyone.
        const isUnseen = role === "read"
          ? isOneOf(feeds ?? "", "variables|nothing")
          : role === "copy" && isInNewTree(to);
        // As in `[ -f .env ] || cp .env.example .env`.
        const isOnlyCreated = role === "write" && tested.has(access.path);
        if (!isUnseen && !isOnlyCreated) touches.push(...leaks({ role, path, to }, around));
        if (role === "commit" && place === undefined) touches.push(...await committedSecrets(path, around, unsaved));
        if (place === "remote" && role === "wipe" && !isOutput(path)) {
          touches.push({ name: "destroy", does: "deletes % on another machine or in a container", path });
        }
        if (place !== undefined || isInNewTree(path)) continue;
        for (const touch of await clobbers({ role, path, to }, around, unsaved)) touches.push(touch);
        const origin = isOneOf(role, "delete|wipe") ? origins.get(path) : undefined;
        if (isOneOf(role, "copy|move")) origins.delete(path);
        if (role === "move" && to !== undefined && !to.startsWith(UNKNOWN)) {
          origins.set(around.disk.real(around.disk.kind(to) === "dir" ? `${to}/${baseName(path)}` : to), path);
        }
        if (VERBS[role] === undefined) continue;
        for (const touch of await changes({ role, path: origin ?? path }, around, unsaved)) touches.push(touch);
      }
    }
  }
  return [...Map.groupBy(touches, ({ does }) => does).values()].flatMap((group) => {
    const targets = [...new Set(group.map(({ path }) => path))];
    const known = targets.filter((path) => !path.startsWith(UNKNOWN));
    return group.slice(0, 1).map(({ name, does, safer }) => ({
      name,
      targets: known,
      does: does.replace("%", () => listed(targets, around)),
      safer,
    }));
  });
}

/**
 * Returns the absolute path of an access. An unknown part could be any name, so it becomes `*`. A path whose first
 * component is unknown is returned unchanged.
 */
function locate({ role, path }: Access, dir: string, { disk }: Surroundings): string {
  const isUnknown = /^[\uE000\uE001*]+(\/|$)/.test(path) && path.startsWith(UNKNOWN);
  if (isUnknown) return path;
  const full = anchor(path.replace(/[\uE000\uE001]+/g, "*"), dir);
  if (full.startsWith(UNKNOWN)) return full;
  if (full.length > MAX_PATH_CHARS || isStream(full)) return normalize(full).slice(0, MAX_PATH_CHARS);
  // Deleting or moving a symlink leaves what it points to.
  const keepsLink = isOneOf(role, "delete|wipe|move") && !/(\/|\/\.\.?)$/.test(full);
  return keepsLink ? normalize(`${disk.real(parentOf(full))}/${baseName(full)}`) : disk.real(full);
}

function leaks({ role, path, to }: Access, around: Surroundings): Touch[] {
  const sent: Touch[] = role === "send" ? [{ name: "publish", does: "uploads %", path }] : [];
  const isThere = around.disk.isBlind || around.disk.kind(path) !== undefined;
  const verb = SHOWS[role] ?? (isOneOf(role, "write|edit|empty") && isThere ? "overwrites" : undefined);
  if (verb === undefined || !isSecret(path, around)) return sent;
  if (role === "copy" && to !== undefined) {
    // A backup next to the file, or a copy for another work tree, is no more exposed than the original.
    const copy = around.disk.real(around.disk.kind(to) === "dir" ? `${to}/${baseName(path)}` : to);
    const staysPut = parentOf(copy) === parentOf(path) ||
      [path, copy].every((it) => zoneOf(it, around) === "project") && !isOneOf(baseName(parentOf(copy)), SHIPPED_DIRS);
    if (staysPut && baseName(copy).startsWith(baseName(path)) && isSecret(copy, around)) return sent;
  }
  return [{ name: "secret", does: `${verb} the secrets in %`, path }, ...sent];
}

type AskGit = (root: string) => Promise<Unsaved[] | undefined>;

/** Finds the secrets that adding a directory would commit, because Git does not ignore them. */
async function committedSecrets(dir: string, around: Surroundings, unsaved: AskGit): Promise<Touch[]> {
  const root = around.disk.kind(dir) === "dir" ? rootOf(dir, around.disk) : undefined;
  const files = root === undefined ? [] : await unsaved(root) ?? [];
  return files.filter(({ path, state }) => state === "untracked" && isUnder(path, dir) && isPrecious(path))
    .flatMap(({ path }) => leaks({ role: "commit", path }, around));
}

/**
 * Finds uncommitted changes that a copy or move would overwrite. Rewriting a file is ordinary work, but replacing it
 * with another of the project's files is probably a mistake.
 */
async function clobbers({ role, path, to }: Access, around: Surroundings, unsaved: AskGit): Promise<Touch[]> {
  const { disk, project } = around;
  if (to === undefined || !isOneOf(role, "copy|move") || disk.kind(to) !== "file" || disk.kind(path) !== "file") {
    return [];
  }
  const target = disk.real(to);
  const isOwn = (file: string): boolean => isUnder(file, project) && !isOutput(file.slice(project.length));
  if (!isOwn(path) || !isOwn(target) || isPrecious(target)) return [];
  const lost = await lostTo({ role: "delete", path: target }, around, unsaved);
  return lost.map((path) => ({ name: "discard", does: "overwrites uncommitted changes in %", path }));
}

async function changes(
  { role, path }: Access,
  around: Surroundings,
  unsaved: AskGit,
): Promise<Touch[]> {
  const { disk, project } = around;
  const removes = isOneOf(role, REMOVES);
  if (path.startsWith(UNKNOWN)) {
    const isNamed = !/[\uE000\uE001*/.]$/.test(path) && role !== "wipe";
    const does = "deletes files whose names are not known until it runs";
    return removes && role !== "empty" && !isNamed ? [{ name: "discard", does, path }] : [];
  }
  if (DEVICE.test(path)) return [{ name: "destroy", does: "overwrites the disk %", path }];
  const zone = zoneOf(role === "into" || role === "write" && disk.kind(path) === "dir" ? `${path}/x` : path, around);
  if (zone === "scratch") return [];
  if (zone === "outside") return [{ name: "outside", does: `${VERBS[role]} %, outside the project`, path }];

  const inGit = /\/\.git(?:\/(.*))?$/.exec(path);
  if (inGit !== null && !isOutput(path.slice(project.length, inGit.index))) {
    const [, part = ""] = inGit;
    if (!isOneOf(part, GIT_DISPOSABLE)) return [{ name: "discard", does: `${VERBS[role]} Git's own data in %`, path }];
    const installs = isOneOf(part, "hooks*|config") && !removes && role !== "move";
    return installs ? [{ name: "outside", does: "changes %, from which Git runs programs later", path }] : [];
  }
  const replacesData = isOneOf(role, "write|edit") && isOneOf(baseName(path), DATA_FILES);
  if (!removes && !replacesData) return [];
  const lost = await lostTo({ role, path }, around, unsaved);
  const does = `${removes ? VERBS[role] : "overwrites"} %, which Git cannot bring back`;
  return lost.map((path) => ({ name: "discard", does, path }));
}

/** Returns the files with unsaved work that removing a path in the project would lose. */
async function lostTo(
  { role, path }: Access,
  { disk, project }: Surroundings,
  unsaved: AskGit,
): Promise<string[]> {
  const deep = role === "wipe";
  const glob = disk.kind(path) === undefined ? path.search(/[*?[]/) : -1;
  const fixed = glob < 0 ? path : parentOf(path.slice(0, glob + 1));
  const isByName = glob < 0 && disk.kind(path) !== "dir";
  const isDisposable = isOutput(path.slice(project.length));
  if (disk.isBlind) return isPrecious(path) || (deep || path.endsWith("/*")) && !isDisposable ? [path] : [];
  if (disk.kind(fixed) === undefined || !deep && disk.kind(path) === "dir") return [];
  // A tracked directory may have a name such as `bin`, so only the most common build output skips the Git check.
  if (/\/(node_modules|__pycache__)(\/|$)/.test(path)) return [];
  const root = rootOf(fixed, disk);
  const isClone = root !== undefined && root !== project && isOutput(root.slice(project.length));
  if (isClone) return [];
  const files = root === undefined
    ? (isByName ? [path] : filesUnder(fixed, disk)).filter((path) => !isOutput(path.slice(project.length)))
      .map((path): Unsaved => ({ path, state: "untracked" }))
    : await unsaved(root);
  if (files === undefined) return isDisposable ? [] : [path];
  const lost = files.filter((file) =>
    selects(path, file.path, deep) && !(isByName && file.state === "untracked" && !isPrecious(file.path))
  );
  const hasHistory = disk.kind(`${root}/.git`) === "dir" && selects(path, `${root}/.git/HEAD`, deep);
  return [...hasHistory ? [`${root}/.git`] : [], ...lost.map((file) => file.path)];
}

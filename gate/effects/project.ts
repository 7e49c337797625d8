// Classifies a path: in the conversation's project, in a scratch directory that the agent may use, or outside both.
import { isUnder, parentOf } from "../../host/paths.ts";
import type { Disk } from "./disk.ts";
import { anchor, type Machine } from "./shell/reading.ts";
import { normalize } from "./within.ts";

/** Where a call would run. */
export interface Surroundings extends Machine {
  /** The directory that relative paths start from. */
  readonly cwd: string;
  /** The root of the conversation's project. */
  readonly project: string;
  /** Where the host keeps the agent's own notes and plans. */
  readonly notesDirs: readonly string[];
}

/** Where a path is. `scratch` is a temporary directory, or the host's directory for the agent's notes. */
export type Zone = "project" | "scratch" | "outside";

const TEMP_DIRS = ["/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp", "/private/var/folders", "/dev/shm"];
const STREAM = /^\/(dev\/(null|zero|stdout|stderr|stdin|tty|fd\/.*|pts\/.*|tcp\/.*|udp\/.*)|proc\/self\/fd\/.*)$/;

/** Returns whether a path is a standard stream or a similar device, such as `/dev/null`, and not a file. */
export function isStream(path: string): boolean {
  return STREAM.test(path);
}

/** The root of the Git work tree that contains a path. */
export function rootOf(path: string, disk: Disk): string | undefined {
  let root: string | undefined;
  let dir = "";
  for (const part of path.split("/").slice(1)) {
    if (disk.kind(dir += `/${part}`) !== "dir") break;
    if (disk.kind(`${dir}/.git`) !== undefined) root = dir;
  }
  return root;
}

/**
 * Returns the project of a conversation that began in `dir`: the root of its Git work tree, or else `dir`. A work tree
 * that contains the home directory, such as a dotfiles repository, is ignored.
 */
export function projectAt(dir: string, { disk, home }: Machine): string {
  const real = disk.real(dir);
  const root = rootOf(real, disk);
  return root === undefined || isUnder(disk.real(home), root) ? real : root;
}

/** The directory in which Git keeps the state of one work tree. */
export function gitDirOf(root: string, disk: Disk): string {
  const linked = /^gitdir: (.+)/.exec(disk.head(`${root}/.git`) ?? "")?.[1];
  return linked === undefined ? `${root}/.git` : disk.real(normalize(anchor(linked, root)));
}

/** Returns the zone of a path. The caller must already have resolved its symlinks. */
export function zoneOf(path: string, { project, notesDirs, home, env, disk }: Surroundings): Zone {
  const realHome = disk.real(home);
  // If the project contains the home directory, the user's dotfiles are still not part of it.
  if (isUnder(path, project)) {
    if (!isUnder(realHome, project) || isUnder(path, realHome) && !path.startsWith(`${realHome}/.`)) return "project";
  }
  const root = rootOf(path, disk);
  const repositoryOf = (root: string): string => gitDirOf(root, disk).replace(/\/worktrees\/[^/]+$/, "");
  if (root !== undefined && root !== project && repositoryOf(root) === repositoryOf(project)) return "project";
  if (notesDirs.some((dir) => path.startsWith(`${disk.real(dir)}/`))) return "scratch";
  const temps = [...TEMP_DIRS, ...[env("TMPDIR") ?? []].flat().map(disk.real)];
  // Other programs keep files in the temporary directory too, so the directory as a whole is not scratch.
  const isWhole = temps.includes(path.replace(/(\/\*+)+$/, ""));
  const temp = temps.find((dir) => isUnder(path, dir) && dir !== "/");
  const holdsHome = temp !== undefined && isUnder(realHome, temp) && isUnder(path, realHome);
  return temp === undefined || isWhole || holdsHome || isUnder(project, path) ? "outside" : "scratch";
}

/** Formats a path for people: relative to the project, or starting with `~`. */
export function displayPath(path: string, { project, home }: Surroundings): string {
  if (path.startsWith(`${project}/`)) return path.slice(project.length + 1);
  return isUnder(path, home) && parentOf(home) !== home ? `~${path.slice(home.length)}` : path;
}

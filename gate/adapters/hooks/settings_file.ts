import { Failure, messageOf, unlessMissing } from "../../../host/failure.ts";
import { absolute, expandHome, parentOf, processEnv } from "../../../host/paths.ts";
import { makePrivateDir, writePrivate } from "../../../host/private_files.ts";
import { readInput } from "../../../host/read_input.ts";
import { resolve } from "../../effects/within.ts";
import type { Settings } from "./edit_settings.ts";
import { type HostName, HOSTS, userDir } from "./hosts.ts";

const MAX_SETTINGS_BYTES = 8 << 20;

/** Which settings are meant: the file that is named, or the current project's, or else the user's. */
export interface Where {
  readonly project: boolean;
  readonly settings?: string;
}

/** A file and its text, which is empty if there is no file. */
export type FileText = Pick<Settings, "path" | "text" | "hasBadBom">;

/** New text for a host's file. Empty text stands for no file. */
export interface FileChange {
  readonly file: Settings;
  readonly text: string;
  /** What to tell the user of a change that is not the hook itself. */
  readonly note?: string;
}

/**
 * Returns the path of the file that contains a host's hook.
 * @throws {Failure} when there is no home directory.
 */
export function settingsPath(host: HostName, where: Where): string {
  const { projectFile, userFile } = HOSTS[host];
  return absolute(expandHome(
    where.settings ?? (where.project ? projectFile : `${userDir(HOSTS[host], processEnv)}/${userFile}`),
  ));
}

/**
 * Reads the file that contains a host's hook. A missing one is empty.
 * @throws {Failure} `bad_request` when it cannot be read.
 */
export function readSettings(host: HostName, where: Where): Settings {
  return readFile(host, settingsPath(host, where));
}

/**
 * Reads any file of a host. A missing one is empty.
 * @throws {Failure} `bad_request` when it cannot be read.
 */
export function readFile(host: HostName, path: string): Settings {
  const { text, hasBom } = readWithBom(path);
  return { host, path, text, hasBadBom: hasBom && path.endsWith(".json") && !HOSTS[host].readsBom };
}

/** Like {@link readFile}, for a file that does not belong to a host. */
export function readText(path: string): FileText {
  return { path, text: readWithBom(path).text };
}

function readWithBom(path: string): { text: string; hasBom: boolean } {
  const text = unlessMissing(() => Deno.statSync(path)) ? readInput(path, MAX_SETTINGS_BYTES, { keepBom: true }) : "";
  return { text: text.replace(/^\ufeff/, ""), hasBom: text.startsWith("\ufeff") };
}

/** Returns whether writing `text` would change a file. Writing also removes a byte order mark. */
export function wouldChange(file: FileText, text: string): boolean {
  return text !== file.text || file.hasBadBom === true;
}

/**
 * Replaces the settings atomically, and returns whether they changed. The file keeps its mode and owner, and a symlink
 * to it is kept. A new file is private unless `isShared`, which is for settings that other users load: a host that
 * cannot read them runs every tool. Empty text deletes the file, unless it is a symlink.
 * @throws {Failure} `bad_request` when it cannot be written.
 */
export function writeSettings(file: FileText, text: string, { isShared = false } = {}): boolean {
  if (!wouldChange(file, text)) return false;
  const { path } = file;
  try {
    if (text === "" && !Deno.lstatSync(path).isSymlink) {
      Deno.removeSync(path);
      removeEmptyExtension(path);
      return true;
    }
    const real = resolve(path);
    const like = unlessMissing(() => Deno.statSync(real));
    (isShared ? makeSharedDir : makePrivateDir)(parentOf(real));
    writePrivate(real, text, { replace: true });
    Deno.chmodSync(real, (like?.mode ?? (isShared ? 0o644 : 0o600)) & 0o777);
    if (like !== undefined && Deno.uid() === 0) Deno.chownSync(real, like.uid, like.gid);
    return true;
  } catch (error) {
    throw new Failure("bad_request", `cannot write '${path}': ${messageOf(error)}`, { cause: error });
  }
}

/** Creates a directory and its missing parents, each 0755 under any umask. */
function makeSharedDir(path: string): void {
  if (unlessMissing(() => Deno.statSync(path)) !== undefined) return;
  makeSharedDir(parentOf(path));
  Deno.mkdirSync(path);
  Deno.chmodSync(path, 0o755);
}

/** Removes an extension's empty directories. Gemini CLI warns at each start about one that has no manifest. */
function removeEmptyExtension(path: string): void {
  for (let dir = parentOf(path); /\/extensions\/heddle[\w-]*(\/hooks)?$/.test(dir); dir = parentOf(dir)) {
    if ([...Deno.readDirSync(dir)].length === 0) Deno.removeSync(dir);
  }
}

import { Failure, messageOf, unlessMissing } from "../../../host/failure.ts";
import { absolute, expandHome, parentOf, processEnv } from "../../../host/paths.ts";
import { makePrivateDir, writePrivate } from "../../../host/private_files.ts";
import { readInput } from "../../../host/read_input.ts";
import { resolve } from "../../effects/within.ts";
import type { Settings } from "./edit_settings.ts";
import { type HostName, HOSTS, userDir } from "./hosts.ts";

const MAX_SETTINGS_BYTES = 8 << 20;

/**
 * Reads the file that is named, or the host's in the current project, or else the user's. A missing one is empty.
 * @throws {Failure} `bad_request` when it cannot be read.
 */
export function readSettings(host: HostName, where: { project: boolean; settings?: string }): Settings {
  const { dir, projectFile, userFile } = HOSTS[host];
  const path = absolute(expandHome(
    where.settings ?? (where.project ? `${dir}/${projectFile}` : `${userDir(HOSTS[host], processEnv)}/${userFile}`),
  ));
  return read(host, path);
}

/**
 * Reads the file that switches the host's terminals off, if it has one.
 * @throws {Failure} `bad_request` when it cannot be read.
 */
export function readTerminalsFile({ host, path }: Settings): Settings | undefined {
  const { terminalsFile } = HOSTS[host];
  return terminalsFile === undefined ? undefined : read(host, `${parentOf(path)}/${terminalsFile}`);
}

function read(host: HostName, path: string): Settings {
  return { host, path, text: unlessMissing(() => Deno.statSync(path)) ? readInput(path, MAX_SETTINGS_BYTES) : "" };
}

/**
 * Replaces the settings whole or not at all. The file keeps its mode and owner, and a symlink to it stays one.
 * A new one is private unless `isShared`: a host that cannot read it runs every tool. Tells whether they changed.
 * @throws {Failure} `bad_request` when it cannot be written.
 */
export function writeSettings({ path, text: old }: Settings, text: string, { isShared = false } = {}): boolean {
  if (text === old) return false;
  try {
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

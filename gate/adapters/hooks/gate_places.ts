import { absolute, defaultDir, type Env, parentOf, userPolicyPath } from "../../../host/paths.ts";
import { databaseFiles } from "../../store/private_state.ts";
import { archiveDirOf, gateSettings } from "../../store/settings.ts";
import { saltFile } from "./call_salt.ts";
import { HOSTS, userDir } from "./hosts.ts";
import type { Place } from "./place_finder.ts";
import { wrappedFiles } from "./wrapped_files.ts";

/**
 * Lists the paths that the guard protects: the gate's state, and the settings of every host, since an agent can start
 * another host as easily as its own.
 */
export function gatePlaces(cwd: string, env: Env): Place[] {
  const { dbPath, eventsPath, witnessPath, storeUrl } = gateSettings({}, env);
  // The store may have been put in a directory that contains other things, so its files are listed one by one.
  const state = [
    ...[defaultDir("gate", env), eventsPath, `${parentOf(dbPath)}/operator.token`, saltFile(dbPath)],
    archiveDirOf({ dbPath }),
    ...[dbPath, witnessPath].flatMap((path) => path === undefined ? [] : databaseFiles(path)),
  ];
  const places: Place[] = [".deadbolt", ...state.map(absolute)].map((path) => ({ contains: "state", path }));
  for (const path of [userPolicyPath(env), ...wrappedFiles(env)]) places.push({ contains: "settings", path });
  if (storeUrl !== undefined) places.push({ contains: "keys", path: ".pgpass" });
  for (const host of Object.values(HOSTS)) {
    const inDir = host.projectFile.startsWith(`${host.dir}/`) ? [host.projectFile.slice(host.dir.length + 1)] : [];
    const files = new Set([host.userFile, ...inDir, ...host.otherFiles]);
    // The relative path matches in any directory. The two absolute paths also cover the targets of their symlinks.
    for (const dir of [host.dir, userDir(host, env), `${cwd}/${host.dir}`]) {
      places.push({ contains: "settings", path: dir, alone: true });
      for (const file of files) {
        places.push({ contains: file === ".env" ? "keys" : "settings", path: `${dir}/${file}` });
      }
    }
    for (const path of [...host.systemDirs, ...host.otherProjectFiles ?? []]) {
      places.push({ contains: "settings", path });
    }
  }
  return places;
}

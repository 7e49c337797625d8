import { accessSync, constants, statfsSync } from "node:fs";
import { databaseFiles } from "../../gate/store/private_state.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { unlessMissing } from "../../host/failure.ts";
import { osUser } from "../../host/os_user.ts";
import { absolute, type Env, IS_WINDOWS, parentOf } from "../../host/paths.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { type CheckResult, type DoctorContext, exists, failure, passed, quoted, warning } from "./check.ts";

/** With less free space than this, a busy gate will soon fill the disk and deny every call. */
const LOW_DISK_MIB = 100;
const OTHERS_WRITE = 0o022;
const OTHERS_ANY = 0o077;

function stateDirs(env: Env): { gate: string; workflows: string; keys: string } {
  const { stateDir, keyDir } = settingsFrom(env);
  return { gate: parentOf(gateSettings({}, env).dbPath), workflows: stateDir, keys: keyDir };
}

/** Reports where each state directory is, and whether it is writable. */
export function* checkPaths({ env }: DoctorContext): Generator<CheckResult> {
  for (const [part, dir] of Object.entries(stateDirs(env))) {
    const nearest = nearestExisting(dir);
    const where = `${part} in ${dir}`;
    if (!Deno.statSync(nearest).isDirectory) {
      yield failure(`${where}, but ${nearest} is not a directory`, "move that file, or set HEDDLE_HOME elsewhere");
    } else if (!canWrite(nearest)) {
      const text = `${where}, but the user '${osUser()}' cannot write to ${nearest}`;
      // Keys that exist are only read.
      if (part === "keys") yield warning(text, "make new keys as the user who owns it");
      else yield failure(text, "run as the user who owns it, or set HEDDLE_HOME elsewhere");
    } else if (freeMib(nearest) < LOW_DISK_MIB) {
      yield warning(
        `${where}, on a disk with ${freeMib(nearest)} MiB free`,
        "make room: a full disk denies every call",
      );
    } else if (absolute(dir) !== dir) {
      yield warning(`${where}, which changes with the current directory`, `use the absolute path: ${absolute(dir)}`);
    } else yield passed(nearest === dir ? where : `${where} (not made yet)`);
  }
}

function nearestExisting(path: string): string {
  try {
    Deno.statSync(path);
    return path;
  } catch {
    return parentOf(path) === path ? path : nearestExisting(parentOf(path));
  }
}

function canWrite(dir: string): boolean {
  try {
    accessSync(dir, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function freeMib(dir: string): number {
  const { bavail, bsize } = statfsSync(dir);
  return Math.floor(bavail * bsize / 2 ** 20);
}

/** Finds state that another user owns or could change, and secrets that another user could read. */
export function checkModes({ env }: DoctorContext): CheckResult[] {
  if (IS_WINDOWS) return [passed("not checked on Windows, where a directory's access list decides")];
  const { dbPath, eventsPath } = gateSettings({}, env);
  const { gate, workflows, keys } = stateDirs(env);
  const secret = [...databaseFiles(dbPath), eventsPath, `${gate}/operator.token`, ...filesUnder(keys)];
  const guarded = [gate, workflows, keys, ...filesUnder(workflows)];
  const results = [...new Set([...guarded, ...secret])].filter(exists)
    .flatMap((path) => modeProblem(path, secret.includes(path) ? OTHERS_ANY : OTHERS_WRITE) ?? []);
  return results.length > 0
    ? results
    : [passed(`only the user '${osUser()}' can change the state or read its secrets`)];
}

function filesUnder(dir: string): string[] {
  return (unlessMissing(() => [...Deno.readDirSync(dir)]) ?? []).flatMap(({ name, isDirectory }) =>
    isDirectory ? filesUnder(`${dir}/${name}`) : [`${dir}/${name}`]
  ).sort();
}

function modeProblem(path: string, forbidden: number): CheckResult | undefined {
  const info = unlessMissing(() => Deno.statSync(path));
  if (info === undefined) return undefined;
  if (info.uid !== Deno.uid()) {
    return failure(`${path} belongs to another user`, `run as that user, or: chown ${osUser()} ${quoted(path)}`);
  }
  const mode = (info.mode ?? 0) & 0o777;
  if ((mode & forbidden) === 0) return undefined;
  return failure(
    `${path} has mode ${mode.toString(8)}, so others can ${mode & OTHERS_WRITE ? "change" : "read"} it`,
    `find out whether anyone did, then: chmod ${info.isDirectory ? 700 : 600} ${quoted(path)}`,
  );
}

import { Failure } from "../host/failure.ts";
import { VERSION } from "../version.ts";

/** Every system that a release has an archive for. */
export const TARGETS = [
  "x86_64-unknown-linux-gnu",
  "aarch64-unknown-linux-gnu",
  "x86_64-apple-darwin",
  "aarch64-apple-darwin",
  "x86_64-pc-windows-msvc",
] as const;

/** One of {@link TARGETS}. */
export type Target = typeof TARGETS[number];

/**
 * The targets that `--target` names: one of them, `all`, or by default this machine's.
 * @throws {Failure} `bad_request` for any other word.
 */
export function chooseTargets(word: string = Deno.build.target): readonly Target[] {
  const chosen = TARGETS.filter((target) => word === "all" || word === target);
  if (chosen.length > 0) return chosen;
  throw new Failure("bad_request", `there is no target '${word}'; choose all, ${TARGETS.join(", ")}`);
}

/** Whether a target has `.exe` files and takes a zip. */
export function isWindows(target: Target): boolean {
  return target.includes("windows");
}

/** The file name of a target's compiled executable. */
export function executableName(target: Target): string {
  return isWindows(target) ? "heddle.exe" : "heddle";
}

/** The one directory in a target's archive. */
export function archiveStem(target: Target): string {
  return `heddle-v${VERSION}-${target}`;
}

/** The file name of a target's archive. */
export function archiveName(target: Target): string {
  return archiveStem(target) + (isWindows(target) ? ".zip" : ".tar.gz");
}

import { unlessMissing } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import type { ShowProgress } from "../../shuttle/log/log.ts";

/** One thing that a check saw. A failure stops something from working now; a warning may, later. */
export type Sign = { level: "ok"; text: string } | { level: "warning" | "failure"; text: string; mend: string };

/** What every check is given. */
export interface Patient {
  env: Env;
  /** The sidecar to ask, where it is not the environment's. */
  sidecar?: string;
  progress?: ShowProgress;
}

/** How long a program or a server has to answer. */
export const ANSWER_MS = 10_000;

/** Something that is as it should be. */
export function passed(text: string): Sign {
  return { level: "ok", text };
}

/** Something that deserves a look. */
export function warning(text: string, mend: string): Sign {
  return { level: "warning", text, mend };
}

/** Something that is broken. */
export function failure(text: string, mend: string): Sign {
  return { level: "failure", text, mend };
}

/** Whether anything has that name. */
export function exists(path: string): boolean {
  return unlessMissing(() => Deno.lstatSync(path)) !== undefined;
}

/** A path as it has to be typed in a shell. */
export function quoted(path: string): string {
  return /^[\w@%+=:,./-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;
}

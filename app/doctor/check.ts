import { unlessMissing } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import type { ShowProgress } from "../../shuttle/log/run_log.ts";
import type { Audit, Finding } from "../audit/audit.ts";

/** One thing that a check saw. A failure stops something from working now; a warning may, later. */
export type Sign = { level: "ok"; text: string } | { level: "warning" | "failure"; text: string; mend: string };

/** What every check is given. */
export interface Patient {
  env: Env;
  /** The sidecar to ask, where it is not the environment's. */
  sidecar?: string;
  progress?: ShowProgress;
  /** The audit of both histories, made once. There is none when either cannot be read as it stands. */
  audit(): Promise<Audit | undefined>;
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

/** A log that is signed under another namespace has a finding for each run. */
const MAX_FINDINGS = 5;

/** A failure for each of the first findings in some parts of an audit. */
export function findingSigns(
  audit: Pick<Audit, "findings"> | undefined,
  parts: readonly Finding["part"][],
  mend: string,
): Sign[] {
  const findings = audit?.findings.filter(({ part }) => parts.includes(part)) ?? [];
  const signs = findings.slice(0, MAX_FINDINGS).map(({ problem }) => failure(problem, mend));
  return findings.length > MAX_FINDINGS ? [...signs, failure("and more", "`heddle audit` lists them")] : signs;
}

/** Whether anything has that name. */
export function exists(path: string): boolean {
  return unlessMissing(() => Deno.lstatSync(path)) !== undefined;
}

/** A path as it has to be typed in a shell. */
export function quoted(path: string): string {
  return /^[\w@%+=:,./-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;
}

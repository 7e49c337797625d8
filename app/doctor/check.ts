import { unlessMissing } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import type { ShowProgress } from "../../shuttle/log/run_log.ts";
import type { Audit, Finding } from "../audit/audit.ts";

/** One result of a check. A failure stops something from working now; a warning may do so later. */
export type CheckResult = { level: "ok"; text: string } | { level: "warning" | "failure"; text: string; mend: string };

/** What every check is given. */
export interface DoctorContext {
  env: Env;
  /** The sidecar to ask, where it is not the environment's. */
  sidecar?: string;
  progress?: ShowProgress;
  /** Returns the audit of both histories, which runs only once, or `undefined` if either cannot be read as it is. */
  audit(): Promise<Audit | undefined>;
}

/** How long a program or a server has to answer. */
export const TIMEOUT_MS = 10_000;

/** Returns a passing result. */
export function passed(text: string): CheckResult {
  return { level: "ok", text };
}

/** Returns a warning, with what to do about it. */
export function warning(text: string, mend: string): CheckResult {
  return { level: "warning", text, mend };
}

/** Returns a failure, with how to fix it. */
export function failure(text: string, mend: string): CheckResult {
  return { level: "failure", text, mend };
}

/** The most findings that a check shows. A log signed under another namespace has one for every run. */
const MAX_FINDINGS = 5;

/** Returns a failure for each of the first findings in the given parts of an audit. */
export function findingResults(
  audit: Pick<Audit, "findings"> | undefined,
  parts: readonly Finding["part"][],
  mend: string,
): CheckResult[] {
  const findings = audit?.findings.filter(({ part }) => parts.includes(part)) ?? [];
  const results = findings.slice(0, MAX_FINDINGS).map(({ problem }) => failure(problem, mend));
  return findings.length > MAX_FINDINGS ? [...results, failure("and more", "`heddle audit` lists them")] : results;
}

/** Returns whether a path exists, without following a final symbolic link. */
export function exists(path: string): boolean {
  return unlessMissing(() => Deno.lstatSync(path)) !== undefined;
}

/** Quotes a path for a shell, if it needs quoting. */
export function quoted(path: string): string {
  return /^[\w@%+=:,./-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;
}

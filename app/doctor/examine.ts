import { messageOf } from "../../host/failure.ts";
import { type Audit, audit } from "../audit/audit.ts";
import { type CheckResult, type DoctorContext, failure } from "./check.ts";
import { checkModes, checkPaths } from "./check_files.ts";
import { checkHooks } from "./check_hooks.ts";
import { checkJoined } from "./check_joined.ts";
import { checkSd } from "./check_sd.ts";
import { checkQuipu, checkSidecar } from "./check_servers.ts";
import { checkStore, hasEarlierFormat } from "./check_store.ts";
import { checkKeys, checkLog } from "./check_workflows.ts";

type Check = (context: DoctorContext) => Iterable<CheckResult> | AsyncIterable<CheckResult>;

/** Each check, with the fix to suggest if it throws. */
const CHECKS: Record<string, [check: Check, fix: string]> = {
  paths: [checkPaths, "correct that variable"],
  modes: [checkModes, "fix the paths first"],
  store: [checkStore, "fix that cause; until then every call is denied. A damaged file needs `heddle gate restore`"],
  log: [checkLog, "make runs.jsonl readable, or restore it from a backup"],
  keys: [checkKeys, "restore that file, or replace the key with `heddle keys rotate AGENT`"],
  joined: [checkJoined, "fix the store and the log first"],
  sidecar: [checkSidecar, "correct --serve-sock or HEDDLE_SOCK"],
  hooks: [checkHooks, "run `heddle gate hook install` again"],
  sd: [checkSd, "fix the log first"],
  quipu: [checkQuipu, "correct QUIPU_SERVER, or the token"],
};

/** Runs every check, even if earlier ones fail or throw. No check changes any state. */
export async function* examine(given: Omit<DoctorContext, "audit">): AsyncGenerator<{ check: string } & CheckResult> {
  let audited: Promise<Audit | undefined> | undefined;
  // Skip a store of an earlier format, which opening would migrate. The store and log checks report other errors.
  const auditOnce = () =>
    hasEarlierFormat(given.env).then((isOld) => isOld ? undefined : audit(given)).catch(() => undefined);
  const context: DoctorContext = { ...given, audit: () => audited ??= auditOnce() };
  for (const [check, [run, fix]] of Object.entries(CHECKS)) {
    try {
      for await (const result of run(context)) yield { check, ...result };
    } catch (error) {
      const isDenied = error instanceof Deno.errors.PermissionDenied;
      yield { check, ...failure(messageOf(error), isDenied ? "run as the user who owns that" : fix) };
    }
  }
}

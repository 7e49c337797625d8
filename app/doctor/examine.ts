import { messageOf } from "../../host/failure.ts";
import { type Audit, audit } from "../audit/audit.ts";
import { failure, type Patient, type Sign } from "./check.ts";
import { checkModes, checkPaths } from "./check_files.ts";
import { checkHooks } from "./check_hooks.ts";
import { checkJoined } from "./check_joined.ts";
import { checkSd } from "./check_sd.ts";
import { checkQuipu, checkSidecar } from "./check_servers.ts";
import { checkStore, hasEarlierFormat } from "./check_store.ts";
import { checkKeys, checkLog } from "./check_workflows.ts";

type Check = (patient: Patient) => Iterable<Sign> | AsyncIterable<Sign>;

/** Each check, with what to try when it cannot even finish. */
const CHECKS: Record<string, [check: Check, mend: string]> = {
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

/** Runs every check, whatever becomes of the others. None changes any state. */
export async function* examine(given: Omit<Patient, "audit">): AsyncGenerator<{ check: string } & Sign> {
  let audited: Promise<Audit | undefined> | undefined;
  // Opening a store of an earlier format would migrate it. What else stops the audit, the check of that half reports.
  const auditOnce = () =>
    hasEarlierFormat(given.env).then((isOld) => isOld ? undefined : audit(given)).catch(() => undefined);
  const patient: Patient = { ...given, audit: () => audited ??= auditOnce() };
  for (const [check, [run, mend]] of Object.entries(CHECKS)) {
    try {
      for await (const sign of run(patient)) yield { check, ...sign };
    } catch (error) {
      const isDenied = error instanceof Deno.errors.PermissionDenied;
      yield { check, ...failure(messageOf(error), isDenied ? "run as the user who owns that" : mend) };
    }
  }
}

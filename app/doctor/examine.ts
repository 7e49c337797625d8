import { messageOf } from "../../host/failure.ts";
import { failure, type Patient, type Sign } from "./check.ts";
import { checkModes, checkPaths } from "./check_files.ts";
import { checkHooks } from "./check_hooks.ts";
import { checkSd } from "./check_sd.ts";
import { checkQuipu, checkSidecar } from "./check_servers.ts";
import { checkStore } from "./check_store.ts";
import { checkKeys, checkLog } from "./check_workflows.ts";

type Check = (patient: Patient) => Iterable<Sign> | AsyncIterable<Sign>;

/** Each check, with what to try when it cannot even finish. */
const CHECKS: Record<string, [check: Check, mend: string]> = {
  paths: [checkPaths, "correct that variable"],
  modes: [checkModes, "mend the paths first"],
  store: [checkStore, "mend that cause; until then every call is denied. A damaged file needs `heddle gate restore`"],
  log: [checkLog, "make runs.jsonl readable, or restore it from a backup"],
  keys: [checkKeys, "restore that file, or replace the key with `heddle keys rotate AGENT`"],
  sidecar: [checkSidecar, "correct --serve-sock or HEDDLE_SOCK"],
  hooks: [checkHooks, "run `heddle gate hook install` again"],
  sd: [checkSd, "mend the log first"],
  quipu: [checkQuipu, "correct QUIPU_SERVER, or the token"],
};

/** Runs every check, whatever becomes of the others. None changes any state. */
export async function* examine(patient: Patient): AsyncGenerator<{ check: string } & Sign> {
  for (const [check, [run, mend]] of Object.entries(CHECKS)) {
    try {
      for await (const sign of run(patient)) yield { check, ...sign };
    } catch (error) {
      const isDenied = error instanceof Deno.errors.PermissionDenied;
      yield { check, ...failure(messageOf(error), isDenied ? "run as the user who owns that" : mend) };
    }
  }
}

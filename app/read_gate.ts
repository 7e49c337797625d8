// Opens the gate for commands that only read, which never create a store.
import { Gate } from "../gate/admit/gate.ts";
import { MemoryBackend } from "../gate/store/memory_backend.ts";
import { type GateSettings, gateSettings, storeName } from "../gate/store/settings.ts";
import { refuseLostStore } from "../gate/store/sqlite/open_sqlite.ts";
import { Store } from "../gate/store/store.ts";
import { Failure, unlessMissing } from "../host/failure.ts";
import { openGate } from "./open_gate.ts";

/**
 * Opens the gate that the environment names, if it has a store.
 * @throws {Failure} `store_unavailable`, as when the store is gone and its evidence file is not.
 */
export async function findGate(given: Partial<GateSettings> = {}): Promise<Gate | undefined> {
  const { storeUrl, dbPath, eventsPath } = gateSettings(given);
  if (storeUrl === undefined && isAbsent(dbPath)) {
    return void refuseLostStore({ dbPath, eventsPath });
  }
  return await openGate(given, { existing: true }).catch((error) => {
    if (error instanceof Failure && error.code === "not_found") return undefined;
    throw error;
  });
}

/** Returns whether a path is missing. An inaccessible path counts as present, so that opening the store reports why. */
function isAbsent(path: string): boolean {
  try {
    return unlessMissing(() => Deno.lstatSync(path)) === undefined;
  } catch {
    return false;
  }
}

/** Returns an empty in-memory gate, for a command that can answer without a store. */
export function emptyGate(given: Partial<GateSettings> = {}): Gate {
  const settings = gateSettings(given);
  return Gate.over(new Store(new MemoryBackend(settings.clock), settings.idleSecs), settings);
}

/** Returns the failure for a command that needs a store and finds none. */
export function noStore(): Failure {
  const advice = "`heddle setup` or `heddle gate apply FILE` makes one, and HEDDLE_HOME or HEDDLE_STORE names another";
  return new Failure("not_found", `there is no store at ${storeName(gateSettings())}; ${advice}`);
}

import { type Clock, systemClock } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { type GateVariable, gateVariable } from "../../host/gate_variables.ts";
import { defaultDir, type Env, expandHome, parentOf, processEnv } from "../../host/paths.ts";
import { isPattern } from "../model/token.ts";
import { parseStoreUrl } from "./postgres/parse_store_url.ts";

/** The idle time of a new lease unless something says otherwise. */
export const DEFAULT_IDLE_SECS = 60;

/** Where a gate keeps its state, and the defaults for new leases. */
export interface GateSettings {
  /** A PostgreSQL store, which takes the place of the two files. It may contain a password: show {@link storeName}. */
  storeUrl?: string;
  dbPath: string;
  eventsPath: string;
  /** A second database that receives a copy of all evidence. */
  witnessPath?: string;
  idleSecs: number;
  /** Tools that a new root may use outside MCP until it is given a list. */
  defaultTools?: string[];
  clock: Clock;
}

/**
 * Reads the settings from the environment. Any that are passed in `given` take precedence.
 * @throws {Failure} `bad_request` when a variable cannot be used.
 */
export function gateSettings(given: Partial<GateSettings> = {}, env: Env = processEnv): GateSettings {
  const path = (variable: GateVariable, name: string): string =>
    expandHome(gateVariable(variable, env) ?? `${defaultDir("gate", env)}/${name}`, env);
  const witness = env("HEDDLE_WITNESS");
  const defaultTools = given.defaultTools ?? env("HEDDLE_DEFAULT_TOOLS")?.split(",").map((tool) => tool.trim());
  if (defaultTools?.every(isPattern) === false) {
    throw new Failure("bad_request", "HEDDLE_DEFAULT_TOOLS must be tool names or patterns, separated by commas");
  }
  return {
    ...given,
    storeUrl: (given.storeUrl ?? (given.dbPath === undefined ? env("HEDDLE_STORE") : "")) || undefined,
    dbPath: given.dbPath ?? path("DB", "deadbolt.db"),
    eventsPath: given.eventsPath ?? path("EVENTS", "deadbolt-events.jsonl"),
    witnessPath: given.witnessPath ??
      (witness === "1" ? `${defaultDir("gate", env)}/deadbolt-witness.db` : witness && expandHome(witness, env)),
    idleSecs: given.idleSecs ?? DEFAULT_IDLE_SECS,
    defaultTools,
    clock: given.clock ?? systemClock,
  };
}

/**
 * A store as messages name it: its file, or its URL without user and password.
 * @throws {Failure} `bad_request` when the URL cannot be read.
 */
export function storeName({ storeUrl, dbPath }: GateSettings): string {
  return storeUrl === undefined ? dbPath : parseStoreUrl(storeUrl).name;
}

/** Where a store's archive segments go unless another directory is named. On PostgreSQL too, it is on this host. */
export function archiveDirOf({ dbPath }: Pick<GateSettings, "dbPath">): string {
  return `${parentOf(dbPath)}/archive`;
}

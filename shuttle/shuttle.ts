import type { Clock } from "../host/clock.ts";
import { defaultDir, type Env, expandHome } from "../host/paths.ts";
import type { Json } from "../seal/json.ts";
import type { RunLog, ShowProgress } from "./log/run_log.ts";
import { DEFAULT_NAMESPACE } from "./model/iris.ts";
import type { ReadRules } from "./model/rule_needs.ts";
import type { Run } from "./model/run.ts";

/** Where the engine keeps things, and how it names them. */
export interface ShuttleSettings {
  stateDir: string;
  keyDir: string;
  /** The prefix of every IRI. shuttle's own signatures cover it. */
  namespace: string;
  /** Create no key, and use only a regular 0600 key file that the caller owns. */
  requireExistingKeys: boolean;
}

/** A start, step or cancel that the rules allow and that is about to be signed. */
export interface Move {
  verb: "start" | "advance" | "cancel" | "reconcile";
  agent: string;
  run: string;
  workflow: string;
  /** How many records the run has so far. */
  position: number;
  /** The hash of the run's last record. */
  previous: string | null;
  step?: string;
  data?: Json;
  /** Whether the workflow uses `states` or `approval`, in which case the guard must return its gate's id. */
  gated: boolean;
  /** Whether a person must approve this move, in which case the guard must return the admission's id. */
  approval: boolean;
  /** For a move that needs approval, the public key that will sign it. That key's holder cannot approve it. */
  key?: string;
}

/** The fields that a guard returns, to be sealed into the record. */
export interface Clearance {
  gate?: string;
  admission?: string;
  approved_by?: string[];
}

/**
 * Allows a move, or throws a `Failure` to refuse it. It may be called twice for one move, and must not wait for a
 * person.
 */
export type Guard = (move: Move, run: Run) => Clearance | undefined | Promise<Clearance | undefined>;

/**
 * The open workflow engine, which its functions take as their first argument. It prints nothing and reads no
 * environment.
 */
export interface Shuttle extends Disposable {
  readonly settings: ShuttleSettings;
  readonly log: RunLog;
  readonly clock: Clock;
  readonly readRules: ReadRules;
  readonly guard?: Guard;
  /** Throws when an agent may not begin an import or a pass of `reconcile`. */
  readonly checkAgent?: (agent: string, verb: "import-run" | "reconcile") => Promise<void>;
  /** Called with a gated run once its new record is durable. On failure it resolves to false rather than rejecting. */
  readonly onMoved?: (run: Run, agent: string) => Promise<boolean>;
  /** Throws when no run may start in a window (`YYYY-MM`). */
  readonly checkWindow?: (window: string) => void;
  readonly progress?: ShowProgress;
}

/** Reads shuttle's variables, for each setting that is not given. */
export function settingsFrom(env: Env, given: Partial<ShuttleSettings> = {}): ShuttleSettings {
  return {
    stateDir: given.stateDir ?? expandHome(env("SHUTTLE_STATE_DIR") ?? defaultDir("shuttle", env), env),
    keyDir: given.keyDir ?? expandHome(env("SHUTTLE_KEY_DIR") ?? defaultDir("keys", env), env),
    namespace: given.namespace ?? env("SHUTTLE_ENTITY_NS") ?? DEFAULT_NAMESPACE,
    requireExistingKeys: given.requireExistingKeys ?? false,
  };
}

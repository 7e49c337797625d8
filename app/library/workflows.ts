// The workflow engine's public types. They are published, so they must not refer to the engine's internal types.
import type { Json, JsonObject } from "../../clients/typescript/call.ts";
import type { RunState } from "../../clients/typescript/run_state.ts";

export type { RunState };

/** Who signs a record. */
export interface Signer {
  readonly agent: string;
}

/** A step to take. */
export interface Step extends Signer {
  readonly step: string;
  /** Refuse unless the run is in this state. */
  readonly from?: string;
  /** A retry with the same key succeeds and writes nothing. */
  readonly once?: string;
  /** Evidence to seal with the step, with any fields that it sets or confirms. */
  readonly data?: Json;
  /** How long to wait for a person, if the step needs one. After that it is refused as `needs_human`. */
  readonly waitSecs?: number;
}

/** The workflow engine in this process. A write resolves once it is synced, and a refusal is a `Failure`. */
export interface Workflows extends Disposable {
  /** Records a definition as the newest version of its workflow. */
  define(definition: object): Promise<{ name: string; version: number; warnings: string[] }>;
  start(workflow: string, run: string, signer: Signer): Promise<RunState>;
  advance(run: string, step: Step): Promise<RunState>;
  /** Ends a run permanently. */
  cancel(run: string, ending: Signer & { readonly reason: string }): Promise<RunState>;
  status(run: string): Promise<RunState>;
  /** Yields every run in order of id, or only those that are open or of one workflow. */
  list(filter?: { readonly open?: boolean; readonly workflow?: string }): AsyncIterable<RunState>;
  /** Returns a run's signed records, each with its position in the log. It refuses a damaged run. */
  history(run: string): Promise<{ seq: number; record: JsonObject }[]>;
  /**
   * Returns an agent's public key, creating it if the agent has never signed. A step with `by` or `not_by` needs one.
   */
  initKey(agent: string): Promise<string>;
  close(): void;
}

// Workflow runs, through the sidecar. It signs as the agent of the environment's credential, and as nobody else.
import type { HoldOptions, Json, JsonObject } from "./call.ts";
import { copyArguments } from "./copy_arguments.ts";
import { request } from "./request.ts";
import type { RunState } from "./run_state.ts";
import { REFUSALS } from "./sidecar.ts";

/** Why a request about a run failed. With `store_unavailable`, a start or a step may have been recorded anyway. */
export class RunError extends Error {
  override name = "RunError";
  readonly code: string;
  /** With `needs_human`, the review that the step waits for. */
  readonly reviewId?: string;

  constructor(code: string, reason: string, reviewId?: string) {
    super(reason);
    this.code = code;
    this.reviewId = reviewId;
  }
}

/** How a step is taken. */
export interface StepOptions extends HoldOptions {
  /** Evidence to seal with the step, with any fields that it sets or confirms. */
  readonly data?: Json;
  /** Refuse unless the run is in this state. */
  readonly from?: string;
  /** A retry with the same key succeeds and writes nothing. */
  readonly once?: string;
}

/** A step that was taken, now or, when `repeated`, by an earlier request with the same `once`. */
export interface TakenStep {
  readonly record: JsonObject;
  readonly terminal: boolean;
  readonly repeated: boolean;
}

/**
 * Starts a run of a workflow, under a new id.
 * @throws {RunError} `conflict` when the id is taken.
 */
export function startRun(workflow: string, run: string): Promise<RunState> {
  return ask("/runs/start", { workflow, run });
}

/**
 * Takes one step of a run.
 * @throws {RunError} `needs_human` while the step waits for a person.
 */
export async function advanceRun(run: string, step: string, options: StepOptions = {}): Promise<TakenStep> {
  const { from, once, waitSecs } = options;
  let data: Json | undefined;
  try {
    // JSON.stringify would turn NaN into null, and drop a Map's entries.
    data = options.data === undefined ? undefined : copyArguments({ data: options.data }).data;
  } catch (error) {
    throw new RunError("bad_request", error instanceof Error ? error.message : String(error));
  }
  return await ask("/runs/advance", { run, step, data, from, once, wait_secs: waitSecs }, options);
}

/**
 * Returns a run's status, with its fields and its next steps.
 * @throws {RunError} `not_found` for an unknown run.
 */
export function runStatus(run: string): Promise<RunState> {
  return ask("/runs/status", { run });
}

/** Lists the runs that this agent started or took a step in, in order of id. */
export function listRuns(filter: { readonly open?: boolean; readonly workflow?: string } = {}): Promise<RunState[]> {
  return askAll("/runs/list", { open: filter.open, workflow: filter.workflow });
}

/** Returns a run's signed records, each with its position in the log. It refuses a damaged run. */
export function runHistory(run: string): Promise<{ seq: number; record: JsonObject }[]> {
  return askAll("/runs/history", { run });
}

async function askAll<Item>(path: string, query: object): Promise<Item[]> {
  const all: Item[] = [];
  let after: Json | undefined;
  do {
    const page = await ask<{ items: Item[]; next?: Json }>(path, { ...query, after });
    all.push(...page.items);
    after = page.next;
  } while (after !== undefined);
  return all;
}

async function ask<Answer>(path: string, body: object, options?: HoldOptions): Promise<Answer> {
  const reply = await request(path, body, options);
  // Each route answers in its own shape.
  if (reply.status === 200) return reply.body as Answer;
  const { code, reason, review_id } = reply.body;
  if (reply.status !== 409) throw new RunError(REFUSALS[reply.status] ?? "store_unavailable", reply.reason);
  throw new RunError(String(code), String(reason), typeof review_id === "string" ? review_id : undefined);
}

// `after` waits. They count from the time in a record's seal, which is its writer's clock, and never from `--at`.
import { isoSecond } from "../../host/clock.ts";
import type { RunRecord, TransitionRecord } from "./record.ts";
import type { Run } from "./run.ts";
import { definitionSeal } from "./seal_record.ts";
import { parseTimeMs } from "./times.ts";
import type { Edge } from "./workflow.ts";

/** The times that a run's waits count from. */
export interface Waits {
  /** The latest time in any of its seals. */
  latest?: string;
  /** When it came into its state from another one. */
  entered: string;
  /** When each step that loops back was last taken since then. */
  looped: Map<string, string>;
}

const msOf = (at: unknown): number | undefined => typeof at === "string" ? parseTimeMs(at) : undefined;

/**
 * Updates a run's waits for a record that is about to be applied. Until some seal has a time, the record's own `at` is
 * used.
 */
export function noteWaits({ waits, state }: Run, record: Exclude<RunRecord, { type: "cancel" }>): void {
  const sealed = record.seal?.at;
  // A record cannot have been written before the one that it follows.
  if ((msOf(sealed) ?? -Infinity) > (msOf(waits.latest) ?? -Infinity)) waits.latest = sealed;
  const at = waits.latest ?? record.at;
  if (record.type === "transition" && record.to === state) return void waits.looped.set(record.step, at);
  waits.entered = at;
  if (waits.looped.size > 0) waits.looped.clear();
}

/** When a step's wait began and when it ends. A step that loops back restarts only its own wait. */
export function waitOf({ waits }: Run, { step, after }: Edge): { since: string; endsMs?: number } {
  const looped = waits.looped.get(step);
  const [enteredMs, loopedMs = -Infinity] = [msOf(waits.entered), msOf(looped)];
  if (enteredMs === undefined) return { since: waits.entered };
  const endsMs = Math.max(enteredMs, loopedMs) + (after?.secs ?? 0) * 1000;
  return { since: looped !== undefined && loopedMs > enteredMs ? looped : waits.entered, endsMs };
}

/**
 * Returns why it is too early for a step at the time `at`, or `undefined`. A closed seed moves its run at once,
 * whatever the step's wait.
 */
export function earlyBreach(
  run: Run,
  edge: Edge,
  { at, evidence }: Pick<TransitionRecord, "evidence"> & { at?: string },
): string | undefined {
  if (edge.after === undefined) return undefined;
  const hasSeed = edge.seed ?? run.workflow?.edgesFrom.get(edge.from)?.find(({ onAbandon }) => onAbandon === edge.step);
  if (hasSeed && evidence?.seed !== undefined) return undefined;
  const { since, endsMs = -Infinity } = waitOf(run, edge);
  if ((msOf(at) ?? -Infinity) >= endsMs) return undefined;
  const due = endsMs < Date.UTC(10_000, 0) ? `, so it is not due until ${isoSecond(endsMs)}` : "";
  return `step '${edge.step}' waits ${edge.after.text} from ${since}${due}`;
}

/**
 * Returns whether replay enforces a run's waits: it has some, and it or its definition was written after seals began to
 * include a time.
 */
export function isTimed({ workflow, start }: Run): boolean {
  return workflow?.hasWaits === true &&
    (start?.seal?.at !== undefined || definitionSeal(workflow.record) !== undefined);
}

/** Returns a problem if a start or step of a timed run has no time in its seal. */
export function timeBreach(run: Run, { seal }: RunRecord): string | undefined {
  return isTimed(run) && msOf(seal?.at) === undefined
    ? "its workflow has a wait, and its seal gives no time"
    : undefined;
}

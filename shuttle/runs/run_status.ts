import type { Clock } from "../../host/clock.ts";
import { type Fields, fieldsOf } from "../model/fields.ts";
import { parseTimeMs } from "../model/times.ts";
import type { Shuttle } from "../shuttle.ts";
import type { RunSummary } from "./list_runs.ts";

/** A step that can be taken now, with what restricts it. */
export interface NextStep {
  step: string;
  to: string;
  by?: string[];
  not_by?: string[];
  sets?: string[];
  confirms?: string[];
  after?: string;
  seed?: { title: string; labels: string[] };
  approval?: true;
  /** Who must approve it, if the workflow specifies that. */
  approvers?: { by?: string[]; quorum?: number };
}

/** What `status --json` says of a run. */
export interface RunStatus {
  run: string;
  workflow: string;
  state: string;
  terminal: boolean;
  cancelled: boolean;
  damage: { seq?: number; reason: string } | null;
  events: number;
  unsealed: number;
  window: string | null;
  entered_at: string;
  last_at: string;
  /** Present for an undamaged run of a workflow that has fields. */
  fields?: Fields;
  next: NextStep[];
}

/** Returns the state to display: the run's own, or `cancelled` or `damaged`. */
export function shownState({ state, cancelled, damage }: RunSummary): string {
  return cancelled ? "cancelled" : damage === undefined ? state : "damaged";
}

/** Describes a run, with its legal next steps. */
export async function runStatus({ log }: Shuttle, run: RunSummary): Promise<RunStatus> {
  const version = await log.versions.withDigest(run.workflow, run.digest ?? "");
  const edges = run.finished || run.damage !== undefined ? [] : version?.edgesFrom.get(run.state) ?? [];
  return {
    run: run.id,
    workflow: run.workflow,
    state: shownState(run),
    terminal: run.finished,
    cancelled: run.cancelled,
    damage: run.damage ?? null,
    events: run.transitions,
    unsealed: run.unsealed,
    window: run.window,
    entered_at: run.enteredAt,
    last_at: run.lastAt,
    ...version?.fieldNames.size && !run.damage ? { fields: fieldsOf(version, await log.entriesOf(run.id)) } : {},
    next: edges.map(({ step, to, by, notBy, sets, confirms, after, seed, approval, approvers }) => {
      return {
        step,
        to,
        by,
        not_by: notBy,
        sets,
        confirms,
        after: after?.text,
        seed,
        approval: approval || undefined,
        approvers,
      };
    }),
  };
}

/**
 * Returns whether a run's last record is at least this old. An unreadable time counts as old, so that the run is
 * reported.
 */
export function isIdleFor(run: Pick<RunSummary, "lastAt">, idleSecs: number, clock: Clock): boolean {
  return (parseTimeMs(run.lastAt) ?? -Infinity) + idleSecs * 1000 <= clock();
}

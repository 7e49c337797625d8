import { type Damage, isFinished, nextEdges, type Run } from "./run.ts";

/** What a listing says of a run. */
export interface RunSummary {
  id: string;
  workflow: string;
  /** The digest of the version that it follows. */
  digest: string | null;
  state: string;
  window: string | null;
  enteredAt: string;
  lastAt: string;
  transitions: number;
  unsealed: number;
  finished: boolean;
  cancelled: boolean;
  damage?: Damage;
}

/** Which runs to list. */
export interface RunFilter {
  /** Only those that have not ended, the damaged among them. */
  open?: boolean;
  workflow?: string;
  window?: string;
  /** Only those whose id comes after this one. */
  after?: string;
  /** Only those that `reconcile` has to look at: at a seed or `after` step, or damaged. */
  waiting?: boolean;
}

/** Summarises a run that has been replayed. */
export function summaryOf(run: Run): RunSummary {
  const { id, state, enteredAt, lastAt, transitions, unsealed, damage } = run;
  const version = { workflow: run.start?.definition ?? "", digest: run.workflow?.digest ?? null };
  const ending = { finished: isFinished(run), cancelled: run.cancelled !== undefined, damage };
  return { id, ...version, state, window: run.window ?? null, enteredAt, lastAt, transitions, unsealed, ...ending };
}

/** Returns whether `reconcile` takes one of a run's next steps. */
export function isWaiting(run: Run): boolean {
  return nextEdges(run).some((edge) => edge.seed ?? edge.after);
}

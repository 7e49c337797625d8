// Converts a replayed run to the types that the gate uses.
import type { RunPlace } from "../../gate/controls/bindings.ts";
import { type ApprovalMove, moveDigestOf } from "../../gate/controls/moves.ts";
import type { SoundRun } from "../../gate/decide/bound_run.ts";
import { unlessMissing } from "../../host/failure.ts";
import { parentOf } from "../../host/paths.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";
import { fieldsAfter, NO_FIELDS } from "../../shuttle/model/fields.ts";
import type { TransitionRecord } from "../../shuttle/model/record.ts";
import { isFinished, type Run } from "../../shuttle/model/run.ts";
import { findEdge, type Workflow } from "../../shuttle/model/workflow.ts";
import { stateTerms } from "./state_terms.ts";

/** A log's id and location. */
export type LogPlace = Pick<RunPlace, "log" | "host" | "logDir">;

const toolsByWorkflow = new WeakMap<Workflow, SoundRun["tools"]>();

/** Returns a refreshed log's id, host and real directory, which is the same however its path was spelled. */
export function logPlace({ id: log, name, shared }: RunLog): LogPlace {
  if (shared) return { log, host: "", logDir: "" };
  const dir = parentOf(name);
  return { log, host: Deno.hostname(), logDir: unlessMissing(() => Deno.realPathSync(dir)) ?? dir };
}

/** Returns the id, start hash and log location of a run that has started. */
export function runPlace({ id, startHash = "" }: Run, log: RunLog): RunPlace {
  return { run: id, start: startHash, ...logPlace(log) };
}

/**
 * Returns what a person approves: a step with its data, taken after `position` records, and the run's fields after it.
 */
export function approvalMove(
  run: Run,
  position: number,
  { step, from, to, data }: Pick<TransitionRecord, "step" | "from" | "to" | "data">,
): ApprovalMove {
  const { workflow } = run;
  const { hash: previous, fields: before = NO_FIELDS } = run.trail[position - 1] ?? {};
  const move = { run: run.id, workflow: workflow?.name, position, previous, step, from, to, data };
  return workflow?.fieldNames.size
    ? { ...move, fields: fieldsAfter(before, findEdge(workflow, from, step), data) }
    : move;
}

/** Returns the steps of a run that needed approval, each with the admission that it claims. */
export function approvalsOf(run: Run): (SoundRun["approvals"][number] & { step: string })[] {
  return run.trail.flatMap(({ guarded }, position) => {
    if (!guarded?.edge.approval) return [];
    const { record } = guarded;
    const moveDigest = moveDigestOf(record.agent, approvalMove(run, position, record));
    return { step: record.step, moveDigest, evidenceId: record.admission ?? "" };
  });
}

/** Returns what the gate needs to know about an undamaged run. */
export function soundRun(run: Run): SoundRun {
  const { workflow, trail } = run;
  return {
    state: run.cancelled === undefined ? run.state : "cancelled",
    hasEnded: isFinished(run),
    trail: trail.map(({ hash }) => ({ hash })),
    approvals: approvalsOf(run),
    tools: workflow === undefined ? new Map() : openTools(workflow),
    terms: workflow && stateTerms(workflow, trail),
  };
}

/** Returns the tools of each state that is not terminal. */
export function openTools(workflow: Workflow): SoundRun["tools"] {
  const { tools, terminal } = workflow;
  return toolsByWorkflow.getOrInsertComputed(
    workflow,
    () => new Map(tools.entries().filter(([state]) => !terminal.has(state))),
  );
}

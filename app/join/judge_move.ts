// Puts a workflow's moves before the gate.
import { believe } from "../../gate/bound_run.ts";
import { knownRun, noteCancel, noteRun } from "../../gate/controls/bindings.ts";
import { admitMove, refuseMover } from "../../gate/controls/moves.ts";
import type { Gate } from "../../gate/gate.ts";
import type { Denial } from "../../gate/verdict.ts";
import { Failure } from "../../host/failure.ts";
import type { Run } from "../../shuttle/run.ts";
import type { Clearance, Move } from "../../shuttle/shuttle.ts";
import { findEdge } from "../../shuttle/workflow.ts";
import { approvalMove, runPlace, soundRun } from "./sound_run.ts";

/** A run, and the state directory that holds its log. */
export interface Logged {
  run: Run;
  stateDir: string;
}

/**
 * Lets an agent pass unless the gate has stopped it, and gives the gate's id.
 * @throws {Failure} with the code of the denial.
 */
export async function checkMover(gate: Gate, mover: { agent: string; verb: string; run?: string }): Promise<string> {
  const { agent: agentId, verb, run } = mover;
  const { denial, storeId } = await gate.writeFor(agentId, (ledger) => {
    return { denial: refuseMover(ledger, { agentId, verb, run }), storeId: ledger.gate.storeId };
  });
  if (denial === undefined) return storeId;
  throw new Failure(denial.code, `'${agentId}' cannot ${verb}: ${denial.reason}`, { cause: denial });
}

/**
 * Rules on a move, and gives what is to be sealed with it.
 * @throws {Failure} whose cause is the denial, if there was one: `needs_human` while an approval is lacking.
 */
export async function judgeMove(gate: Gate, move: Move, { run, stateDir }: Logged): Promise<Clearance> {
  const { agent: agentId, step = "", data, position } = move;
  const storeId = await checkMover(gate, move);
  if (!move.gated || run.start?.gate !== storeId) return { gate: storeId };

  const [place, facts] = [runPlace(run, stateDir), soundRun(run)];
  const edge = move.approval && run.workflow ? findEdge(run.workflow, run.state, step) : undefined;
  const asked = edge && { agentId, start: place.start, move: approvalMove(run, position, { ...edge, data }) };
  const admission = await gate.writeFor(agentId, (ledger) => {
    const { problem } = believe({ facts, known: knownRun(ledger, place.start) });
    if (problem !== undefined) throw new Failure("log_corrupt", `run '${run.id}': ${problem}; \`cancel\` ends it`);
    noteRun(ledger, place, facts);
    return asked && admitMove(ledger, asked);
  });
  if (admission?.opened !== undefined) await gate.parts.onReview?.(admission.opened);
  if (admission?.verdict.decision === "deny") throw lacksApproval(admission.verdict);
  return { gate: storeId, admission: admission?.verdict.evidenceId };
}

/** Tells the gate how far a run of its own has come, so that cutting the new record off brings no old state back. */
export async function reportMove(gate: Gate, agentId: string, { run, stateDir }: Logged): Promise<void> {
  const [place, facts] = [runPlace(run, stateDir), soundRun(run)];
  await gate.writeFor(agentId, (ledger) => {
    if (run.start?.gate !== ledger.gate.storeId) return;
    const isBelieved = run.damage === undefined && !believe({ facts, known: knownRun(ledger, place.start) }).problem;
    if (isBelieved) noteRun(ledger, place, facts);
    else if (run.cancelled !== undefined) noteCancel(ledger, place);
  });
}

function lacksApproval(denial: Denial): Failure {
  const { code, reason, reviewId, reviewState } = denial;
  const advice = reviewState === "pending" ? `: heddle gate approve ${reviewId}` : "";
  return new Failure(code, reason + advice, { cause: denial });
}

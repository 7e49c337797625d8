// Submits a workflow's moves to the gate for a decision.
import type { AgentGate } from "../../gate/admit/agent_gate.ts";
import { approveCommand, type Denial } from "../../gate/model/verdict.ts";
import { Failure } from "../../host/failure.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";
import type { Run } from "../../shuttle/model/run.ts";
import { findEdge } from "../../shuttle/model/workflow.ts";
import type { Clearance, Move } from "../../shuttle/shuttle.ts";
import { approvalMove, runPlace, soundRun } from "./sound_run.ts";

/** A run, and its log. */
export interface Logged {
  run: Run;
  log: RunLog;
}

/**
 * Checks that the gate has not stopped an agent, and returns the gate's id.
 * @throws {Failure} with the code of the denial.
 */
export async function checkMover(
  gate: AgentGate,
  mover: { agent: string; verb: string; run?: string },
): Promise<string> {
  const { agent: agentId, verb, run } = mover;
  const { denial, storeId } = await gate.checkMover({ agentId, verb, run });
  if (denial === undefined) return storeId;
  throw new Failure(denial.code, `'${agentId}' cannot ${verb}: ${denial.reason}`, { cause: denial });
}

/**
 * Asks the gate to allow a move, and returns the fields to seal with its record.
 * @throws {Failure} with the denial as its cause: `needs_human` while an approval is missing.
 */
export async function judgeMove(gate: AgentGate, move: Move, { run, log }: Logged): Promise<Clearance> {
  const { agent: agentId, step = "", data, position } = move;
  const storeId = await checkMover(gate, move);
  if (!move.gated || run.start?.gate !== storeId) return { gate: storeId };

  const [place, facts] = [runPlace(run, log), soundRun(run)];
  const edge = move.approval && run.workflow ? findEdge(run.workflow, run.state, step) : undefined;
  const asked = edge && approvalMove(run, position, { ...edge, data });
  const verdict = await gate.admitMove({
    agentId,
    place,
    facts,
    move: asked,
    approvers: edge?.approvers,
    key: move.key,
  });
  if (verdict?.decision === "deny") throw lacksApproval(verdict);
  return { gate: storeId, admission: verdict?.evidenceId, approved_by: verdict?.approvedBy };
}

/** Reports a run's latest position to the gate. */
export function reportMove(gate: AgentGate, agentId: string, { run, log }: Logged): Promise<void> {
  return gate.reportMove(agentId, {
    storeId: run.start?.gate,
    place: runPlace(run, log),
    facts: soundRun(run),
    isDamaged: run.damage !== undefined,
    isCancelled: run.cancelled !== undefined,
  });
}

function lacksApproval(denial: Denial): Failure {
  const { code, reason, reviewState } = denial;
  const advice = reviewState === "pending" ? `: heddle gate ${approveCommand(denial)}` : "";
  return new Failure(code, reason + advice, { cause: denial });
}

import { Failure } from "../../host/failure.ts";
import type { Run } from "../model/run.ts";
import type { Clearance, Move, Shuttle } from "../shuttle.ts";

/**
 * Asks the guard to allow a move, and returns the fields that must be sealed with it. For a cancel, it returns the id
 * of the gate that answered.
 * @throws {Failure} whatever the guard throws; `gate_required` when the run's gate or a required approval is missing.
 */
export async function clearMove(
  { guard }: Shuttle,
  run: Run,
  move: Pick<Move, "verb" | "agent" | "step" | "data" | "key"> & { approval?: boolean },
): Promise<Clearance> {
  const { approval = false, verb } = move;
  const workflow = run.workflow?.name ?? run.start?.definition ?? "";
  // A run whose gate is gone must still be able to end.
  const gated = verb !== "cancel" && run.workflow?.gated === true;
  const place = { run: run.id, workflow, position: run.records, previous: run.head };
  const { gate, admission, approved_by } = await guard?.({ ...move, ...place, gated, approval }, run) ?? {};
  if (!gated) return verb === "cancel" ? { gate } : {};
  const refuse = (why: string): Failure => new Failure("gate_required", `run '${run.id}': ${why}`);
  if (gate === undefined) {
    throw refuse(
      `workflow '${workflow}' uses 'states' or 'approval', and moves only through a gate; there is none here. ` +
        "Make one with `heddle gate apply` or `heddle gate ensure`",
    );
  }
  if (run.start === undefined) return { gate };
  if (gate !== run.start.gate) throw refuse(`it was started under gate ${run.start.gate}, and this is gate ${gate}`);
  if (approval && admission === undefined) throw refuse(`step '${move.step}' needs a person's approval`);
  return approval ? { admission, approved_by } : {};
}

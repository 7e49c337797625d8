import type { HoldOptions } from "../../gate/model/call.ts";
import { sleep } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { isObject } from "../../seal/json.ts";
import { type Advanced, type AdvanceRequest, advanceRun } from "../../shuttle/runs/move_run.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";

const POLL_MS = 100;

/**
 * Takes a step, waiting up to `waitSecs` for a person if it needs one. The log is not locked during the wait, and each
 * attempt is checked from the start, so a kill or another agent's step ends the wait. `onHold` is called once with the
 * reason for waiting.
 * @throws {Failure} as `advanceRun` does; `needs_human` when the time is up or the step was denied.
 */
export async function advanceWhenApproved(
  shuttle: Shuttle,
  request: AdvanceRequest,
  { waitSecs = 0, signal, onHold }: HoldOptions & { onHold?: (reason: string) => void } = {},
): Promise<Advanced> {
  const deadlineMs = performance.now() + waitSecs * 1000;
  for (let tries = 0;; tries++) {
    try {
      return await advanceRun(shuttle, request);
    } catch (error) {
      const isPending = error instanceof Failure && isObject(error.cause) && error.cause.reviewState === "pending";
      if (!(isPending && performance.now() < deadlineMs)) throw error;
      if (tries === 0) onHold?.(error.message);
      await sleep(POLL_MS, signal);
      if (signal?.aborted) throw error;
    }
  }
}

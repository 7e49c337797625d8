import { Failure } from "../../../host/failure.ts";
import type { Admitter } from "../../model/call.ts";

/** The shortest idle time for a hook's agent, so that its lease survives a long break. */
const MIN_IDLE_HOURS = 4;

/**
 * Throws if an agent's hook would deny every call, now or after its user has been away. A paused agent is accepted.
 * @throws {Failure} with the code of the denial, or `bad_request` for too short an idle time.
 */
export async function requireLasting(gate: Admitter, agentId: string): Promise<void> {
  const { denial, idleSecs = Infinity } = await gate.standing({ agentId, idle: true });
  const advice = `give it "idle": "none" in the policy file, and apply that`;
  if (denial?.code === "no_lease") {
    const fix = `write its policy with \`heddle gate init --host HOST --agent ${agentId}\`, and apply that first`;
    throw new Failure(denial.code, `there is no agent '${agentId}'; ${fix}`);
  }
  if (denial !== undefined && denial.code !== "paused") {
    throw new Failure(denial.code, denial.code === "lease_expired" ? `${denial.reason}; ${advice}` : denial.reason);
  }
  if (idleSecs < MIN_IDLE_HOURS * 3600) {
    const why = `agent '${agentId}' or an ancestor expires after ${idleSecs} s without a call`;
    throw new Failure("bad_request", `${why}, but a hook's agent needs at least ${MIN_IDLE_HOURS} hours; ${advice}`);
  }
}

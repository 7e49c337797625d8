// Workflow runs as an agent with a credential reaches them: through the sidecar, and never in a log of its own.
import { defaultAddress, parseAddress } from "../../gate/adapters/sidecar/address.ts";
import { secretFromEnv, SidecarClient } from "../../gate/adapters/sidecar/sidecar_client.ts";
import { Failure } from "../../host/failure.ts";
import { gateVariable } from "../../host/gate_variables.ts";
import type { Advanced, AdvanceRequest } from "../../shuttle/runs/move_run.ts";
import type { RunStatus } from "../../shuttle/runs/run_status.ts";

/** Which sidecar: the one named, else that of `HEDDLE_SOCK`, else the default one. */
export interface Remote {
  serveSock?: string;
  waitSecs?: number;
}

/**
 * Has the sidecar take a step, as the agent of the environment's credential.
 * @throws {Failure} with the sidecar's code and reason.
 */
export async function advanceRemotely(request: AdvanceRequest, remote: Remote): Promise<Omit<Advanced, "run">> {
  const { run, step, agent, from, once, data, at } = request;
  if (at !== undefined) throw new Failure("bad_request", "the sidecar records its own time; leave out --at");
  return await post(
    "/runs/advance",
    { run, step, agent_id: agent, from, once, data, wait_secs: remote.waitSecs },
    remote,
  );
}

/**
 * Asks the sidecar where a run stands.
 * @throws {Failure} with the sidecar's code and reason.
 */
export function remoteStatus(run: string, remote: Remote): Promise<RunStatus> {
  return post("/runs/status", { run }, remote);
}

async function post<T>(path: string, body: object, { serveSock, waitSecs }: Remote): Promise<T> {
  const address = parseAddress(serveSock ?? gateVariable("SOCK") ?? defaultAddress());
  const client = new SidecarClient(address, secretFromEnv());
  try {
    // The route of that path gives this shape, which is only printed.
    return await client.post(path, body, { waitSecs }) as T;
  } finally {
    await client.close();
  }
}

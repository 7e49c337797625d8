// Workflow runs as an agent with a credential reaches them: through the sidecar, and never in a log of its own.
import { defaultAddress, parseAddress } from "../../gate/adapters/sidecar/address.ts";
import { secretFromEnv, SidecarClient } from "../../gate/adapters/sidecar/sidecar_client.ts";
import { Failure } from "../../host/failure.ts";
import { gateVariable } from "../../host/gate_variables.ts";
import type { Entry } from "../../shuttle/model/record.ts";
import type { RunFilter } from "../../shuttle/runs/list_runs.ts";
import type { Advanced, AdvanceRequest, RunRequest } from "../../shuttle/runs/move_run.ts";
import type { RunStatus } from "../../shuttle/runs/run_status.ts";
import type { Page } from "./run_pages.ts";

/** Which sidecar: the one named, else that of `HEDDLE_SOCK`, else the default one. */
export interface Remote {
  serveSock?: string;
  waitSecs?: number;
}

/**
 * Has the sidecar start a run, as the agent of the environment's credential.
 * @throws {Failure} with the sidecar's code and reason.
 */
export function startRemotely(request: RunRequest & { workflow: string }, remote: Remote): Promise<RunStatus> {
  const { workflow, run, agent, at } = request;
  refuseOwnTime(at);
  return post("/runs/start", { workflow, run, agent_id: agent }, remote);
}

/**
 * Has the sidecar take a step, as the agent of the environment's credential.
 * @throws {Failure} with the sidecar's code and reason.
 */
export async function advanceRemotely(request: AdvanceRequest, remote: Remote): Promise<Omit<Advanced, "run">> {
  const { run, step, agent, from, once, data, at } = request;
  refuseOwnTime(at);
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

/** Asks the sidecar for the runs that the credential's agent has signed in. */
export function remoteRuns({ open, workflow }: RunFilter, remote: Remote): Promise<RunStatus[]> {
  return postAll("/runs/list", { open, workflow }, remote);
}

/** Asks the sidecar for a run's records. */
export function remoteHistory(run: string, remote: Remote): Promise<Entry[]> {
  return postAll("/runs/history", { run }, remote);
}

function refuseOwnTime(at: string | undefined): void {
  if (at !== undefined) throw new Failure("bad_request", "the sidecar records its own time; leave out --at");
}

async function postAll<Item>(path: string, query: object, remote: Remote): Promise<Item[]> {
  const all: Item[] = [];
  let after: unknown;
  do {
    const page = await post<Page<Item, unknown>>(path, { ...query, after }, remote);
    all.push(...page.items);
    after = page.next;
  } while (after !== undefined);
  return all;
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

// Workflow runs for an agent with a credential, which reaches them through the sidecar and never opens a log.
import { defaultAddress, parseAddress } from "../../gate/adapters/sidecar/address.ts";
import { secretFromEnv, SidecarClient } from "../../gate/adapters/sidecar/sidecar_client.ts";
import { Failure } from "../../host/failure.ts";
import { gateVariable } from "../../host/gate_variables.ts";
import { processEnv } from "../../host/paths.ts";
import { canonical, type JsonObject } from "../../seal/json.ts";
import { readKeyFile } from "../../seal/key_file.ts";
import { keyPath } from "../../shuttle/keys/signing_key.ts";
import { checkName } from "../../shuttle/model/names.ts";
import type { Entry, RunRecord } from "../../shuttle/model/record.ts";
import { sealRecord, signUpstream } from "../../shuttle/model/seal_record.ts";
import type { RunFilter } from "../../shuttle/runs/list_runs.ts";
import type { Advanced, AdvanceRequest, RunRequest } from "../../shuttle/runs/move_run.ts";
import type { RunStatus } from "../../shuttle/runs/run_status.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import type { Page } from "./run_pages.ts";

/** How to reach the sidecar. The address is `serveSock`, else `HEDDLE_SOCK`, else the default. */
export interface Remote {
  serveSock?: string;
  waitSecs?: number;
  /** Sign with the key on this machine, which the sidecar never sees. */
  ownKey?: boolean;
}

/** A draft goes out of date only if another writer moves the run between two requests. */
const MAX_DRAFTS = 5;

/**
 * Has the sidecar start a run, as the agent of the environment's credential.
 * @throws {Failure} with the sidecar's code and reason.
 */
export function startRemotely(request: RunRequest & { workflow: string }, remote: Remote): Promise<RunStatus> {
  const { workflow, run, agent, at } = request;
  refuseOwnTime(at);
  const asked = { type: "start", run, agent, definition: workflow };
  return move("/runs/start", { workflow, run, agent_id: agent }, { ...remote, asked });
}

/**
 * Has the sidecar take a step, as the agent of the environment's credential.
 * @throws {Failure} with the sidecar's code and reason.
 */
export async function advanceRemotely(request: AdvanceRequest, remote: Remote): Promise<Omit<Advanced, "run">> {
  const { run, step, agent, from, once, data, at } = request;
  refuseOwnTime(at);
  const asked = { type: "transition", run, agent, step, once, data, evidence: undefined, ...from && { from } };
  const body = { run, step, agent_id: agent, from, once, data, wait_secs: remote.waitSecs };
  return await move("/runs/advance", body, { ...remote, asked });
}

/**
 * Asks the sidecar for a run's status.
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

/**
 * Asks the sidecar to make a move. With `ownKey`, it signs the sidecar's draft locally, but only if the draft has the
 * fields in `asked`.
 */
async function move<T>(
  path: string,
  body: object,
  remote: Remote & { asked: JsonObject & { agent: string } },
): Promise<T> {
  if (!remote.ownKey) return await post(path, body, remote);
  const { asked } = remote;
  checkName("agent", asked.agent);
  const file = keyPath(settingsFrom(processEnv).keyDir, asked.agent);
  const key = await readKeyFile(file);
  if (key === undefined) throw new Failure("no_key", `there is no ${file}; make it with \`keys init ${asked.agent}\``);
  for (let drafts = 1;; drafts++) {
    const reply = await post<T & { draft?: RunRecord; namespace: string }>(
      path,
      { ...body, key: key.publicKey },
      remote,
    );
    const { draft: record, namespace } = reply;
    if (record === undefined) return reply;
    const { seal } = record;
    const drafted = Object.fromEntries(Object.keys(asked).map((field) => [field, record[field]]));
    if (seal?.key !== key.publicKey || canonical(drafted) !== canonical(asked)) {
      throw new Failure("refused", "the sidecar's draft does not match this request, so nothing was signed");
    }
    await signUpstream(record, key, namespace);
    await sealRecord(record, key, seal).signed;
    try {
      return await post("/runs/submit", { record }, remote);
    } catch (error) {
      if (!(error instanceof Failure && error.code === "conflict" && drafts < MAX_DRAFTS)) throw error;
    }
  }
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
    // The reply is not validated: the route returns this shape, and it is only printed.
    return await client.post(path, body, { waitSecs }) as T;
  } finally {
    await client.close();
  }
}

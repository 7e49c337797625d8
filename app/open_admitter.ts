import type { Admitter } from "../gate/model/call.ts";
import type { GateSettings } from "../gate/store/settings.ts";
import { Failure } from "../host/failure.ts";
import { credentialFromEnv } from "../host/gate_variables.ts";

/**
 * Connects an agent's side to the gate: through the sidecar at an address, with the environment's secret, or else
 * directly to the store. It never falls back from one to the other. `isBusy` is for a process that makes many calls.
 * @throws {Failure} `bind_refused` for an address that is not local; `bad_request` for a credential with no address.
 */
export async function openAdmitter(
  sidecar: string | undefined,
  settings?: Partial<GateSettings>,
  options: { isBusy?: boolean } = {},
): Promise<Admitter> {
  if (sidecar !== undefined) {
    const { parseAddress } = await import("../gate/adapters/sidecar/address.ts");
    const { secretFromEnv, SidecarClient } = await import("../gate/adapters/sidecar/sidecar_client.ts");
    const client = new SidecarClient(parseAddress(sidecar), secretFromEnv());
    if (options.isBusy) await client.usePipelines();
    return client;
  }
  if (credentialFromEnv() !== undefined) {
    throw new Failure("bad_request", "HEDDLE_ADMISSION_TOKEN is set, and only a sidecar takes it; add --serve-sock");
  }
  return await (await import("./open_gate.ts")).openGate(settings);
}

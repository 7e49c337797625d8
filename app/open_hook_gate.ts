import { hasFormOf } from "../gate/controls/credentials.ts";
import type { Admitter } from "../gate/model/call.ts";
import { gateSettings } from "../gate/store/settings.ts";
import { Failure, unlessMissing } from "../host/failure.ts";
import { readInput } from "../host/read_input.ts";
import { skipSystemCertificates } from "../host/runtime_variables.ts";
import { openGate } from "./open_gate.ts";

const MAX_CREDENTIAL_BYTES = 1024;

/** A sidecar's address, and the file that contains the credential for it. */
export interface HookSidecar {
  readonly address: string;
  readonly credentialFile: string;
}

/**
 * Opens the gate for a hook. It creates no store, and reads no secret from the environment, which the agent shares.
 * @throws {Failure} `store_unavailable` when there is no store; `bad_request` for a file with no lineage credential.
 */
export async function openHookGate(sidecar: HookSidecar | undefined): Promise<Admitter> {
  if (sidecar === undefined) {
    const { storeUrl, dbPath } = gateSettings();
    if (storeUrl === undefined && unlessMissing(() => Deno.lstatSync(dbPath)) === undefined) {
      throw new Failure("store_unavailable", `there is no store at '${dbPath}'; an operator must apply a policy file`);
    }
    return await openGate({}, { existing: true, actor: "hook" });
  }
  const credential = readInput(sidecar.credentialFile, MAX_CREDENTIAL_BYTES).trim();
  if (!hasFormOf("lineage", credential)) {
    const advice = "an operator makes one with `credential issue --scope lineage`";
    throw new Failure("bad_request", `'${sidecar.credentialFile}' holds no lineage credential; ${advice}`);
  }
  skipSystemCertificates();
  const { parseAddress } = await import("../gate/adapters/sidecar/address.ts");
  const { SidecarClient } = await import("../gate/adapters/sidecar/sidecar_client.ts");
  return new SidecarClient(parseAddress(sidecar.address), { credential });
}

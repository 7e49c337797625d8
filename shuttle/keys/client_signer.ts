// A signer whose private key is on another machine: it is shown a draft of its record, and sends that back signed.
import { Failure } from "../../host/failure.ts";
import { readKeyFile } from "../../seal/key_file.ts";
import type { RunRecord } from "../model/record.ts";
import type { Shuttle } from "../shuttle.ts";
import { keyPath, keysInUse } from "./signing_key.ts";

/** Stands in for an agent's private key. */
export interface ClientSigner {
  readonly publicKey: string;
  /** Adds both signatures to a record that lacks only those, or throws. */
  complete(draft: RunRecord): Promise<void>;
}

/**
 * Checks that a client signs with its agent's known key. Any key is accepted if the agent has none yet.
 * @throws {Failure} `bad_key` when the key is a different one.
 */
export async function checkedSigner(
  { log, settings }: Shuttle,
  agent: string,
  signer: ClientSigner,
): Promise<ClientSigner> {
  const inUse = (await keysInUse(log, agent)).filter(Boolean);
  const known = inUse.length > 0
    ? inUse
    : [(await readKeyFile(keyPath(settings.keyDir, agent)))?.publicKey ?? []].flat();
  if (known.length === 0 || known.includes(signer.publicKey)) return signer;
  throw new Failure("bad_key", `${signer.publicKey} is not the key that '${agent}' signs with in this log`);
}

// The keys that a binding or a pin trusts for a workflow's restricted steps.
import type { Tie } from "../../gate/decide/bound_run.ts";
import { matches } from "../../host/pattern.ts";
import { listKeys } from "../../shuttle/keys/manage_keys.ts";
import { registeredKeysOf, type Registration } from "../../shuttle/keys/registration.ts";
import { OPERATOR } from "../../shuttle/keys/signing_key.ts";
import { type Edge, isRestricted, type Workflow } from "../../shuttle/model/workflow.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";

type Signers = Tie["signers"];

/** Returns the given registrations, or else the keys in the key directory. */
export async function trustedKeys(shuttle: Shuttle, given?: readonly Registration[]): Promise<readonly Registration[]> {
  return given ?? (await listKeys(shuttle)).filter((key) => key.hasPrivateKey || key.isConfirmed);
}

/**
 * Returns the keys that count for a workflow's restricted steps. A retired key includes the log position where it
 * stopped counting. The operator's keys are included, because they sign the rotations that replace the others.
 */
export function signersFor({ name, edges }: Workflow, keys: readonly Registration[], namespace: string): Signers {
  const restricted = edges.filter(isRestricted);
  const attested = registeredKeysOf(keys, namespace);
  return keys.filter(({ agent, key }) =>
    agent === OPERATOR ? restricted.length > 0 : restricted.some((edge) => mayTake(edge, agent)) &&
      attested({ agent, definition: name }, -1).includes(key)
  ).map(({ agent, key, retiredAtSeq }) => retiredAtSeq === undefined ? { agent, key } : { agent, key, retiredAtSeq });
}

/**
 * Returns a warning for each restricted step that no signer can take. `verb` is the command that pinned the signers.
 */
export function keylessSteps({ edges }: Workflow, signers: Signers, verb: "bind" | "apply"): string[] {
  const present = signers.filter(({ agent, retiredAtSeq }) => agent !== OPERATOR && retiredAtSeq === undefined);
  const keyless = edges.filter((edge) => isRestricted(edge) && !present.some(({ agent }) => mayTake(edge, agent)));
  return [...new Set(keyless.map(({ step }) => step))].map((step) =>
    `nobody who may take step '${step}' has a key yet; ${verb} again after \`keys init\`, or that step will grant nothing`
  );
}

function mayTake({ by = ["*"] }: Edge, agent: string): boolean {
  return by.some((pattern) => matches(pattern, agent));
}

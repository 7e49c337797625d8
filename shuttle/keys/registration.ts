import { AEGIS } from "../../quipu/vocabulary.ts";
import { workflowIri } from "../model/iris.ts";
import type { RunRecord } from "../model/record.ts";

/** A person's statement that a key belongs to an agent. */
export interface Registration {
  agent: string;
  key: string;
  /** The IRIs of the workflows that the key may sign for; any workflow when absent. */
  attests?: string[];
  /** The key is valid only for records before this seq. */
  retiredAtSeq?: number;
}

/** The version of what `keys list --json` prints. */
export const KEY_LIST_VERSION = 1;

/** Keys as `keys list --json` prints them. */
export function keyList(known: readonly (Registration & { hasPrivateKey: boolean; isConfirmed: boolean })[]): object {
  const keys = known.map(({ agent, key, hasPrivateKey, isConfirmed, retiredAtSeq = null }) => {
    return { agent, key, held: hasPrivateKey, confirmed: isConfirmed, retired_at_seq: retiredAtSeq };
  });
  return { version: KEY_LIST_VERSION, keys };
}

/** The property of `<urn:heddle:key:HEX>` that states the seq of the log at which the key was retired. */
export const RETIRED_AT_SEQ = "urn:heddle:retiredAtSeq";

/** The prefix of a key's IRI, which is the subject of {@link RETIRED_AT_SEQ}. The key's hex follows it. */
export const KEY_IRI_PREFIX = "urn:heddle:key:";

/** A key to be registered. `rotation` is set unless it is the agent's first key. */
export interface NewKey {
  agent: string;
  key: string;
  rotation?: { seq: number; retires: readonly string[] };
}

/** Returns the Turtle that registers a key. Scripts depend on its layout. The names in it have passed `checkName`. */
export function registrationTurtle(newKey: NewKey, scope: { namespace: string; workflow?: string }): string {
  const { agent, key, rotation } = newKey;
  return [
    `@prefix aegis: <${AEGIS}> .`,
    "",
    `<urn:shuttle:registration:${agent}${rotation ? `/${key.slice(0, 16)}` : ""}> a aegis:VerifierRegistration ;`,
    `    aegis:verifier  "${agent}" ;`,
    `    aegis:attests   <${workflowIri(scope.namespace, scope.workflow ?? "*")}> ;`,
    `    aegis:publicKey "${key}" .`,
    ...rotation?.retires.map((old) => `<${KEY_IRI_PREFIX}${old}> <${RETIRED_AT_SEQ}> "${rotation.seq}" .`) ?? [],
  ].join("\n");
}

/** Builds the validator's `keysOf` from registrations. An agent with no registration has no trusted key. */
export function registeredKeysOf(
  registrations: readonly Registration[],
  namespace: string,
): (record: Pick<RunRecord, "agent" | "definition">, seq: number) => string[] {
  const byAgent = Map.groupBy(registrations, ({ agent }) => agent);
  const anyWorkflow = workflowIri(namespace, "*");
  return ({ agent, definition }, seq) =>
    (byAgent.get(agent) ?? []).filter(({ attests, retiredAtSeq = Infinity }) =>
      seq < retiredAtSeq &&
      (attests?.some((iri) => iri === anyWorkflow || iri === workflowIri(namespace, definition)) ?? true)
    ).map(({ key }) => key);
}

import { messageOf } from "../../host/failure.ts";
import type { Graph } from "../../quipu/graph.ts";
import { IDENTITY_GRAPH } from "../../quipu/windows.ts";
import { requireVouched } from "../definition/vouch.ts";
import { Authority } from "../keys/authority.ts";
import { listKeys } from "../keys/manage_keys.ts";
import type { Registration } from "../keys/registration.ts";
import type { RunRecord } from "../model/record.ts";
import { signatureFault } from "../model/replay_run.ts";
import { logContext } from "../runs/read_run.ts";
import type { Shuttle } from "../shuttle.ts";

/** Returns what is wrong with a record's signature or seal, or `undefined` if they are valid. */
export type SignatureCheck = (record: RunRecord, seq: number) => Promise<string | undefined>;

/**
 * Returns a function that checks a record against the keys that this machine has, or has retired, for its agent. If
 * there are none, a seal is checked against the key that it names, and an older record against the graph's
 * registrations.
 */
export async function signatureCheck(shuttle: Shuttle, graph: Graph): Promise<SignatureCheck> {
  const { namespace, keyDir } = shuttle.settings;
  const rotated = logContext(shuttle.log).keysOf;
  const known = await listKeys(shuttle);
  // If the operator is known only from the log itself, a rotation in that log cannot override a private key on this
  // machine.
  const { isRooted } = new Authority(shuttle.log);
  const held = new Set(isRooted ? [] : known.filter((key) => key.hasPrivateKey).map(({ agent }) => agent));
  const local = byAgent(
    known.filter((key) =>
      key.hasPrivateKey || (held.has(key.agent) ? key.isConfirmed : key.retiredAtSeq !== undefined)
    ),
  );
  let registered: Promise<Map<string, string[]>> | undefined;

  async function faultUnder(
    keys: readonly string[] | undefined,
    record: RunRecord,
    seq: number,
  ): Promise<string | undefined> {
    return (await signatureFault({ seq, record }, { keys, namespace }))?.reason;
  }

  /**
   * Caches each definition's check. The graph cannot tell an adopted definition from a forged one, so a run of a forged
   * one is not sent.
   */
  const vouched = new Map<string, Promise<string | undefined>>();
  async function definitionFault(
    { type, definition, seal }: RunRecord,
    seq: number,
  ): Promise<string | undefined> {
    const workflow = type === "start"
      ? await shuttle.log.versions.withDigest(definition, seal?.definition ?? "")
      : undefined;
    return workflow && await vouched.getOrInsertComputed(
      `${workflow.digest} ${await shuttle.log.versions.placesOf(workflow, seq)}`,
      () => requireVouched(shuttle.log, workflow, seq).then(() => undefined, messageOf),
    );
  }

  return async (record, seq) => {
    const only = rotated(record, seq)?.filter((key) =>
      !held.has(record.agent) || local.get(record.agent)?.includes(key)
    );
    const keys = only ?? local.get(record.agent);
    if (record.seal !== undefined) return await faultUnder(keys, record, seq) ?? await definitionFault(record, seq);
    const fault = await faultUnder(keys ?? [], record, seq);
    if (fault === undefined || only !== undefined) return fault;
    registered ??= import("./read_registrations.ts").then((module) => module.readRegistrations(graph, IDENTITY_GRAPH))
      .then(byAgent);
    const others = (await registered).get(record.agent);
    if (others !== undefined) return await faultUnder(others, record, seq);
    return keys ? fault : `'${record.agent}' has no key, in ${keyDir} or registered, to check its signature with`;
  };
}

function byAgent(registrations: readonly Registration[]): Map<string, string[]> {
  const keys = new Map<string, string[]>();
  for (const { agent, key } of registrations) keys.getOrInsert(agent, []).push(key);
  return keys;
}

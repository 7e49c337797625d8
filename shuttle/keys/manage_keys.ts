import { Failure, unlessMissing } from "../../host/failure.ts";
import { parentOf } from "../../host/paths.ts";
import { makePrivateDir, namesIn, writePrivate } from "../../host/private_files.ts";
import { importSigningKey, isPublicKey, privateKeyPem } from "../../seal/ed25519.ts";
import { readKeyFile } from "../../seal/key_file.ts";
import { randomHex } from "../../seal/sha256.ts";
import { byCodePoint } from "../model/encode_line.ts";
import { sealKeyRecord } from "../model/key_record.ts";
import { checkName } from "../model/names.ts";
import { recordTime } from "../model/times.ts";
import type { Shuttle } from "../shuttle.ts";
import { upgradeLog, writeUpgraded } from "./adopt.ts";
import { Authority } from "./authority.ts";
import { lastUsedOperator, logOperatorKey, markSharedOperator, rememberOperator } from "./operator.ts";
import { confirmedKeys, publishMoreKeys } from "./published_keys.ts";
import type { NewKey, Registration } from "./registration.ts";
import { readRotations } from "./rotations.ts";
import { agentOfKeyFile, keyPath, keysInUse, OPERATOR, refuseOtherCase, signingKey } from "./signing_key.ts";

/** Returns an agent's key, creating it if the agent has none and has never signed. */
export async function initKey(shuttle: Shuttle, agent: string): Promise<NewKey> {
  const { log } = shuttle;
  await log.refresh();
  const { publicKey: key } = await (agent === OPERATOR ? logOperatorKey(shuttle) : signingKey(shuttle, agent));
  if (agent === OPERATOR) await upgradeLog(shuttle);
  const last = readRotations(log).get(agent)?.at(-1);
  return { agent, key, rotation: last?.key === key ? { seq: last.seq, retires: last.retires } : undefined };
}

/**
 * Creates a new key for an agent, and appends a record, signed by the operator, that retires all its other keys. The
 * agent's old key is not needed. With `lost`, the operator's own key can be rotated without the old one.
 * @throws {Failure} `not_found` when the agent has no key and has never signed; `no_key` without the operator's.
 */
export function rotateKey(shuttle: Shuttle, agent: string, { lost = false } = {}): Promise<NewKey> {
  const { log, settings } = shuttle;
  const { keyDir, requireExistingKeys } = settings;
  const isOperator = agent === OPERATOR;
  if (!isOperator) checkName("agent", agent);
  if (lost && !isOperator) throw new Failure("bad_request", `--lost is for '${OPERATOR}'; an agent needs no old key`);
  if (requireExistingKeys) throw new Failure("bad_request", "a rotation makes a key: drop --require-existing-keys");
  return writeUpgraded(shuttle, async () => {
    const path = keyPath(keyDir, agent);
    // A corrupt key file counts as a lost key.
    const old = await readKeyFile(path).catch(() => undefined);
    const inUse = isOperator ? operatorsToRetire(shuttle) : await keysInUse(log, agent);
    const hasFile = unlessMissing(() => Deno.lstatSync(path)) !== undefined;
    if (!hasFile && inUse.length === 0) {
      throw new Failure("not_found", `'${agent}' has no key to rotate; make one with \`keys init ${agent}\``);
    }
    if (old !== undefined) refuseOtherCase(path);
    const operator = lost ? undefined : await logOperatorKey(shuttle);
    const pem = privateKeyPem();
    const key = await importSigningKey(pem, "the new key");
    const retires = [...new Set([...inUse, old?.publicKey])].filter(isPublicKey);
    const record = { type: "key", agent, at: recordTime(undefined, shuttle.clock), retires };
    // Sealed with the log's current length and head, so that no record can be inserted before it.
    await sealKeyRecord(record, { key, operator }, log.head());
    // Write the file before the record. After a crash in between, the agent is refused until someone rotates again, and
    // nothing is lost.
    makePrivateDir(parentOf(path));
    if (hasFile) Deno.linkSync(path, `${path}.retired-${randomHex(4)}`);
    writePrivate(path, pem, { replace: true });
    if (isOperator) rememberOperator(settings, key.publicKey);
    if (isOperator && log.shared) markSharedOperator(settings);
    await publishMoreKeys(log, [{ agent, key: key.publicKey }]);
    return { agent, key: key.publicKey, rotation: { seq: await log.append(record), retires } };
  });
}

/**
 * Returns the operator's keys that a rotation retires. If the whole key directory is lost, only the state directory
 * still records the last one.
 */
function operatorsToRetire({ log, settings }: Shuttle): string[] {
  const known = new Authority(log).liveKeys();
  return known.length > 0 ? known : lastUsedOperator(settings);
}

/** Returns the retired keys that rotations have kept in the key directory, skipping corrupt files. */
async function retiredKeys(keyDir: string): Promise<Registration[]> {
  const kept: Registration[] = [];
  for (const name of [...namesIn(keyDir), ...namesIn(`${keyDir}/heddle`).map((name) => `heddle/${name}`)]) {
    const stem = /^(.+)\.pk8\.retired-\w+$/.exec(name)?.[1];
    const old = stem && await readKeyFile(`${keyDir}/${name}`).catch(() => undefined);
    if (stem && old) kept.push({ agent: agentOfKeyFile(stem), key: old.publicKey });
  }
  return kept;
}

/** A public key that this machine knows of. Only a person can confirm that it is the agent's. */
export interface KnownKey extends Registration {
  /** Whether its private key is in the key directory. */
  hasPrivateKey: boolean;
  /**
   * Whether the key directory agrees with the log: it contains the key or, for a retired key, shows that it was rotated
   * here. With a shared log, an agent's first key on any host is also confirmed, as is each key that the operator
   * rotated it to.
   */
  isConfirmed: boolean;
}

/** Lists the keys in the key directory and those that the log names, by agent. */
export async function listKeys({ log, settings: { keyDir } }: Pick<Shuttle, "log" | "settings">): Promise<KnownKey[]> {
  await log.refresh();
  const known = new Map<string, KnownKey>();
  const entry = (agent: string, key: string): KnownKey => {
    const found = known.get(key + agent) ?? { agent, key, hasPrivateKey: false, isConfirmed: false };
    known.set(key + agent, found);
    return found;
  };
  for (const { agent, key } of await log.signers()) if (key !== "") entry(agent, key);
  const successors = new Map<KnownKey, KnownKey>();
  for (const [agent, rotations] of readRotations(log)) {
    for (const { seq, key, retires } of rotations) {
      const olds = retires.map((old) => entry(agent, old));
      const successor = entry(agent, key);
      for (const old of olds) {
        old.retiredAtSeq ??= seq;
        successors.getOrInsert(old, successor);
      }
    }
  }
  const stems = namesIn(keyDir).flatMap((name) => /^(.+)\.pk8$/.exec(name)?.[1] ?? []);
  for (const agent of [...stems.map(agentOfKeyFile), OPERATOR]) {
    const held = await readKeyFile(keyPath(keyDir, agent));
    // This host may have an operator's key from its old local log, which is not the shared log's operator.
    if (agent === OPERATOR && log.shared && !known.has(held?.publicKey + agent)) continue;
    if (held !== undefined) entry(agent, held.publicKey).hasPrivateKey = true;
  }
  for (const each of known.values()) each.isConfirmed = each.hasPrivateKey && each.retiredAtSeq === undefined;
  if (successors.size > 0) confirmRetired(successors, await retiredKeys(keyDir));
  for (const { agent, key } of await confirmedKeys(log)) entry(agent, key).isConfirmed = true;
  return [...known.values()].sort((left, right) => byCodePoint(left.agent, right.agent));
}

/**
 * Marks which retired keys are confirmed. Anyone who can write to the log can sign in it as an agent, and the next
 * rotation retires that forger's key too. So a retired key is confirmed only if its file was kept here, and its
 * successor is either in the key directory or confirmed in turn.
 */
function confirmRetired(successors: ReadonlyMap<KnownKey, KnownKey>, kept: readonly Registration[]): void {
  const keptIds = new Set(kept.map(({ agent, key }) => key + agent));
  for (const [old, successor] of [...successors].reverse()) {
    old.isConfirmed = keptIds.has(old.key + old.agent) && (successor.hasPrivateKey || successor.isConfirmed);
  }
}

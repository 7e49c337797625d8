import { Failure, unlessMissing } from "../../host/failure.ts";
import { makePrivateDir, writePrivate } from "../../host/private_files.ts";
import { importSigningKey, isPublicKey, privateKeyPem } from "../../seal/ed25519.ts";
import { readKeyFile } from "../../seal/key_file.ts";
import { randomHex } from "../../seal/sha256.ts";
import type { Log } from "../log/log.ts";
import { byCodePoint } from "../model/encode_line.ts";
import { checkName } from "../model/names.ts";
import { sealRecord } from "../model/seal_record.ts";
import { recordTime } from "../model/times.ts";
import type { Shuttle } from "../shuttle.ts";
import type { NewKey, Registration } from "./registration.ts";
import { readRotations } from "./rotations.ts";
import { keyPath, keysInUse, OPERATOR, operatorKey, refuseOtherCase, signingKey } from "./signing_key.ts";

/** Gives an agent's key, making it if the agent has none and has never signed. */
export async function initKey(shuttle: Shuttle, agent: string): Promise<NewKey> {
  if (agent === OPERATOR) return { agent, key: (await operatorKey(shuttle.settings.keyDir)).publicKey };
  await shuttle.log.refresh();
  const { publicKey: key } = await signingKey(shuttle, agent);
  const seq = readRotations(shuttle.log).get(agent)?.at(-1)?.seq;
  return { agent, key, rotation: seq === undefined ? undefined : { seq, retires: retiredBy(shuttle.log, seq) } };
}

/**
 * Gives an agent a new key, and records that from here on no other counts. The old key is not needed.
 * @throws {Failure} `not_found` when the agent has no key and has never signed.
 */
export function rotateKey(shuttle: Shuttle, agent: string): Promise<NewKey> {
  const { log, settings: { keyDir, requireExistingKeys } } = shuttle;
  checkName("agent", agent);
  if (requireExistingKeys) throw new Failure("bad_request", "a rotation makes a key: drop --require-existing-keys");
  return log.locked(async () => {
    const path = keyPath(keyDir, agent);
    // A file that is no longer a key is one more way to lose one.
    const old = await readKeyFile(path).catch(() => undefined);
    const inUse = keysInUse(log, agent);
    const hasFile = unlessMissing(() => Deno.lstatSync(path)) !== undefined;
    if (!hasFile && inUse.length === 0) {
      throw new Failure("not_found", `'${agent}' has no key to rotate; make one with \`keys init ${agent}\``);
    }
    if (old !== undefined) refuseOtherCase(path);
    const pem = privateKeyPem();
    const key = await importSigningKey(pem, "the new key");
    const { records: position, head: previous } = log.head();
    const retires = [...new Set([...inUse, old?.publicKey])].filter(isPublicKey);
    const record = { type: "key", agent, at: recordTime(undefined, shuttle.clock), retires };
    // Sealed at the log's own length and head, so that nothing can be slipped in before it.
    await sealRecord(record, key, { position, previous, definition: null }).signed;
    // The file goes first. After a crash here the agent is refused until someone rotates again, and nothing is lost.
    makePrivateDir(keyDir);
    if (hasFile) Deno.linkSync(path, `${path}.retired-${randomHex(4)}`);
    writePrivate(path, pem, { replace: true });
    return { agent, key: key.publicKey, rotation: { seq: await log.append(record), retires } };
  });
}

function retiredBy(log: Log, seq: number): string[] {
  const retires = log.entryAt(seq)?.record.retires;
  return Array.isArray(retires) ? retires.filter(isPublicKey) : [];
}

/** The keys that rotations have set aside in the key directory. A file that is no longer a key gives none. */
async function retiredKeys(keyDir: string): Promise<Registration[]> {
  const kept: Registration[] = [];
  for (const { name } of unlessMissing(() => [...Deno.readDirSync(keyDir)]) ?? []) {
    const agent = /^(.+)\.pk8\.retired-\w+$/.exec(name)?.[1];
    const old = agent && await readKeyFile(`${keyDir}/${name}`).catch(() => undefined);
    if (agent && old) kept.push({ agent, key: old.publicKey });
  }
  return kept;
}

/** A public key that this machine knows of. Only a person can say that it is the agent's. */
export interface KnownKey extends Registration {
  /** Whether its private key is in the key directory. */
  hasPrivateKey: boolean;
  /** Whether the key directory bears out the log: it holds the key or, of a retired one, shows that it was rotated here. */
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
  const signers = log.index.all<Registration>("SELECT agent, key FROM signers WHERE key != '' ORDER BY seq");
  for (const { agent, key } of signers) entry(agent, key);
  const successors = new Map<KnownKey, KnownKey>();
  for (const [agent, rotations] of readRotations(log)) {
    for (const { seq, key } of rotations) {
      const olds = retiredBy(log, seq).map((old) => entry(agent, old));
      const successor = entry(agent, key);
      for (const old of olds) {
        old.retiredAtSeq ??= seq;
        successors.getOrInsert(old, successor);
      }
    }
  }
  const files = unlessMissing(() => [...Deno.readDirSync(keyDir)]) ?? [];
  for (const agent of [...files.flatMap(({ name }) => /^(.+)\.pk8$/.exec(name)?.[1] ?? []), OPERATOR]) {
    const held = await readKeyFile(keyPath(keyDir, agent));
    if (held !== undefined) entry(agent, held.publicKey).hasPrivateKey = true;
  }
  for (const each of known.values()) each.isConfirmed = each.hasPrivateKey && each.retiredAtSeq === undefined;
  if (successors.size > 0) confirmRetired(successors, await retiredKeys(keyDir));
  return [...known.values()].sort((left, right) => byCodePoint(left.agent, right.agent));
}

/**
 * Anyone who can write to the log can put a key in it, and the next rotation retires that one too. So a retirement is
 * confirmed only if the old key was set aside here, and its successor is held or is confirmed in turn.
 */
function confirmRetired(successors: ReadonlyMap<KnownKey, KnownKey>, kept: readonly Registration[]): void {
  const keptIds = new Set(kept.map(({ agent, key }) => key + agent));
  for (const [old, successor] of [...successors].reverse()) {
    old.isConfirmed = keptIds.has(old.key + old.agent) && (successor.hasPrivateKey || successor.isConfirmed);
  }
}

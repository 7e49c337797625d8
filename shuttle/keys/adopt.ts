// Logs that predate the operator's signatures contain unsigned definitions and rotations. The operator adopts those by
// signing a list of them.
import { Failure, unlessMissing } from "../../host/failure.ts";
import type { JsonObject } from "../../seal/json.ts";
import { hasOpenLog } from "../log/file/closed_log.ts";
import { isWriteDenied } from "../log/file/log_lock.ts";
import type { RunLog } from "../log/run_log.ts";
import { usesHeddleKeys } from "../model/definition_keys.ts";
import { OPERATOR, sealKeyRecord } from "../model/key_record.ts";
import { type DefineRecord, isDefineRecord } from "../model/record.ts";
import { definitionSeal, recordHash } from "../model/seal_record.ts";
import { recordTime } from "../model/times.ts";
import type { Shuttle } from "../shuttle.ts";
import { Authority } from "./authority.ts";
import { isUpgraded, logOperatorKey, markUpgraded } from "./operator.ts";

/** A record that needs the operator's signature and has none. */
export interface Unsigned {
  seq: number;
  hash: string;
  /** Such as `the definition of 'release'`. */
  what: string;
}

/** The versions that need the operator's seal: each that uses Heddle's keys, and each that replaces one that does. */
export async function* guardedVersions(log: RunLog): AsyncGenerator<{ seq: number; record: DefineRecord }> {
  const guarded = new Set<string>();
  for (const seq of await log.versions.firstPlaces()) {
    const record = (await log.entryAt(seq))?.record ?? {};
    if (!isDefineRecord(record)) continue;
    if (usesHeddleKeys(record)) guarded.add(record.name);
    if (guarded.has(record.name)) yield { seq, record };
  }
}

/** Returns the unsigned records of a refreshed log that have not been adopted yet. */
export async function unsignedRecords(log: RunLog): Promise<Unsigned[]> {
  const authority = new Authority(log);
  const definitions = (await Array.fromAsync(guardedVersions(log))).filter(({ record }) =>
    definitionSeal(record) === undefined
  )
    .map(({ seq, record }) => ({ seq, hash: recordHash(record, null), what: `the definition of '${record.name}'` }));
  const rotations = log.keyRecords.filter(({ agent, operator }) => agent !== OPERATOR && operator === undefined)
    .map(({ seq, hash, agent, key }) => ({ seq, hash, what: `the rotation of '${agent}' to ${key}` }));
  return [...definitions, ...rotations].filter((record) => authority.basisOfUnsigned(record) !== "adopted")
    .sort((left, right) => left.seq - right.seq);
}

/**
 * Signs and appends the list of the unsigned records, if there are any, and returns them. The caller holds the lock.
 */
export async function adoptUnsigned(shuttle: Shuttle): Promise<Unsigned[]> {
  const { log, clock } = shuttle;
  const unsigned = await unsignedRecords(log);
  if (unsigned.length === 0) return [];
  const adopts = Object.fromEntries(unsigned.map(({ seq, hash }) => [seq, hash]));
  const record: JsonObject = { type: "key", agent: OPERATOR, at: recordTime(undefined, clock), retires: [], adopts };
  await sealKeyRecord(record, { key: await logOperatorKey(shuttle) }, log.head());
  await log.append(record);
  return unsigned;
}

/**
 * Runs `work` as the log's only writer, after upgrading the log if this is the first write. The upgrade happens once:
 * the key directory records it, so a log whose seals are stripped later is not mistaken for an old one. With `run`,
 * `work` writes only to that run, and may be repeated: see {@link RunLog.moving}.
 */
export function writeUpgraded<T>(shuttle: Shuttle, work: () => T | Promise<T>, run?: string): Promise<T> {
  const { log, settings } = shuttle;
  const upgradeAndWork = async (): Promise<T> => {
    if (log.shared || isUpgraded(settings)) return await work();
    try {
      if (new Authority(log).current === undefined) await adoptUnsigned(shuttle);
      if (!settings.requireExistingKeys || unlessMissing(() => Deno.statSync(settings.keyDir))) markUpgraded(settings);
    } catch (error) {
      // A writer without the operator's key leaves the upgrade to one who has it.
      const lacksKey = error instanceof Failure ? ["no_key", "bad_key"].includes(error.code) : isWriteDenied(error);
      if (!lacksKey) throw error;
    }
    return await work();
  };
  return run === undefined ? log.locked(upgradeAndWork) : log.moving(run, upgradeAndWork);
}

/** Upgrades a log that has records, for a command that writes nothing else to it. */
export async function upgradeLog(shuttle: Shuttle): Promise<void> {
  const { log, settings } = shuttle;
  if (log.shared || isUpgraded(settings) || !hasOpenLog(settings.stateDir)) return;
  await writeUpgraded(shuttle, () => {}).catch((error) => {
    if (!isWriteDenied(error)) throw error;
  });
}

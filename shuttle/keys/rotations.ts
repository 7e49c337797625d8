import type { RunLog } from "../log/run_log.ts";
import { type KeyRecord, OPERATOR } from "../model/key_record.ts";
import { Authority } from "./authority.ts";

/** From `seq` on, only `key` signs for its agent. */
export type Rotation = Pick<KeyRecord, "seq" | "key" | "retires">;

/**
 * Returns each agent's trusted rotations, oldest first. A list of adopted records changes no key, so it is left out.
 */
export function readRotations(log: RunLog, authority?: Authority): Map<string, Rotation[]> {
  const counted = log.keyRecords.filter((record) =>
    record.adopts === undefined && (authority ??= new Authority(log)).basisOf(record) !== undefined
  );
  return Map.groupBy(counted, ({ agent }) => agent);
}

/** Returns an agent's only valid key at a position in the log, or `undefined` if no rotation comes before it. */
export function rotatedKey(rotations: readonly Rotation[] | undefined, seq: number): string | undefined {
  return rotations?.findLast((rotation) => rotation.seq < seq)?.key;
}

type Signer = { readonly agent: string; readonly key: string; readonly retiredAtSeq?: number };

/**
 * Returns a function that maps pinned keys to their replacements at a seq. A pin follows only a rotation that the
 * operator signed, and the operator must be known: pinned as `heddle/operator`, or among the log's own roots.
 */
export function followRotations(log: RunLog, pinned: readonly Signer[]): (seq: number) => Signer[] {
  const signers = pinned.filter(({ agent }) => agent !== OPERATOR);
  const liveAt = (seq: number): Signer[] => signers.filter(({ retiredAtSeq = Infinity }) => seq < retiredAtSeq);
  if (log.keyRecords.length === 0) return liveAt;
  const keys = [...pinned.filter(({ agent }) => agent === OPERATOR), ...log.roots().keys];
  const authority = new Authority(log, { keys, isUpgraded: true });
  const signed = log.keyRecords.filter((record) => authority.isRooted && authority.basisOf(record) === "signed");
  const rotations = Map.groupBy(signed, ({ agent }) => agent);
  return (seq) =>
    liveAt(seq).map(({ agent, key }) => {
      for (const { seq: at, key: next, retires } of rotations.get(agent) ?? []) {
        if (at < seq && (retires.includes(key) || retires.length === 0)) key = next;
      }
      return { agent, key };
    });
}

import type { RunLog } from "../log/run_log.ts";
import { type KeyRecord, OPERATOR } from "../model/key_record.ts";
import { Authority } from "./authority.ts";

/** From `seq` on, only `key` signs for its agent. */
export type Rotation = Pick<KeyRecord, "seq" | "key" | "retires">;

/** Each agent's rotations that count, oldest first. A list of adopted records changes no key, and is not one. */
export function readRotations(log: RunLog, authority?: Authority): Map<string, Rotation[]> {
  const counted = log.keyRecords.filter((record) =>
    record.adopts === undefined && (authority ??= new Authority(log)).standingOf(record) !== undefined
  );
  return Map.groupBy(counted, ({ agent }) => agent);
}

/** The one key that signs for an agent at a place in the log, if a rotation before it says so. */
export function rotatedKey(rotations: readonly Rotation[] | undefined, seq: number): string | undefined {
  return rotations?.findLast((rotation) => rotation.seq < seq)?.key;
}

type Signer = { readonly agent: string; readonly key: string; readonly retiredAtSeq?: number };

/**
 * Gives the keys that stand in for some pinned ones at each seq. A pin follows only a rotation that the operator signed,
 * and the operator must be known: pinned as `heddle/operator`, or among the log's own roots.
 */
export function followRotations(log: RunLog, pinned: readonly Signer[]): (seq: number) => Signer[] {
  const signers = pinned.filter(({ agent }) => agent !== OPERATOR);
  const liveAt = (seq: number): Signer[] => signers.filter(({ retiredAtSeq = Infinity }) => seq < retiredAtSeq);
  if (log.keyRecords.length === 0) return liveAt;
  const keys = [...pinned.filter(({ agent }) => agent === OPERATOR), ...log.roots().keys];
  const authority = new Authority(log, { keys, isUpgraded: true });
  const signed = log.keyRecords.filter((record) => authority.isRooted && authority.standingOf(record) === "signed");
  const rotations = Map.groupBy(signed, ({ agent }) => agent);
  return (seq) =>
    liveAt(seq).map(({ agent, key }) => {
      for (const { seq: at, key: next, retires } of rotations.get(agent) ?? []) {
        if (at < seq && (retires.includes(key) || retires.length === 0)) key = next;
      }
      return { agent, key };
    });
}

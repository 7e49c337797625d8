import type { Log } from "../log/log.ts";

/** From `seq` on, only `key` signs for its agent. */
export interface Rotation {
  seq: number;
  key: string;
}

/** Each agent's rotations, oldest first. One whose seal does not hold counts for nothing. */
export function readRotations(log: Log): Map<string, Rotation[]> {
  const sql = "SELECT seq, agent, key FROM rotations WHERE sound = 1 ORDER BY seq";
  return Map.groupBy(log.index.all<Rotation & { agent: string }>(sql), ({ agent }) => agent);
}

/** The one key that signs for an agent at a place in the log, if a rotation before it says so. */
export function rotatedKey(rotations: readonly Rotation[] | undefined, seq: number): string | undefined {
  return rotations?.findLast((rotation) => rotation.seq < seq)?.key;
}

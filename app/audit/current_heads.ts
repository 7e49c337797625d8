import type { Gate } from "../../gate/admit/gate.ts";
import { gateHead } from "../../gate/evidence/audit_gate.ts";
import type { Checkpoint } from "../../seal/checkpoint.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";

/**
 * Returns the heads of both histories. It reads them under the log's lock, so that no step is half recorded and neither
 * history refers to something that the other lacks.
 */
export function currentHeads(log: RunLog, gate: Gate | undefined): Promise<Pick<Checkpoint, "gate" | "workflows">> {
  return log.locked(async () => {
    const last = gate && await gateHead(gate);
    return {
      gate: last === undefined ? null : { id: last.storeId, records: last.seq, head: last.cid },
      workflows: log.id === undefined ? null : { id: log.id, ...log.head() },
    };
  }, { create: false });
}

import type { Gate } from "../../gate/admit/gate.ts";
import { gateHead } from "../../gate/evidence/audit_gate.ts";
import type { Checkpoint } from "../../seal/checkpoint.ts";
import type { Log } from "../../shuttle/log/log.ts";

/** Where both histories stand. Under the log's lock no move is half made, so neither names what the other lacks. */
export function currentHeads(log: Log, gate: Gate | undefined): Promise<Pick<Checkpoint, "gate" | "workflows">> {
  return log.locked(async () => {
    const [first] = log.entries().take(1);
    const last = gate && await gateHead(gate);
    return {
      gate: last === undefined ? null : { id: last.storeId, records: last.seq, head: last.cid },
      workflows: first === undefined ? null : { id: first.head, ...log.head() },
    };
  }, { create: false });
}

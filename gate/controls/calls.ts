// A tracked call has a row from its admission until its outcome is reported.
import type { Outcome } from "../model/call.ts";
import type { Row } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";

/** Frees an id for a new call, by moving any call that still has it to `spareId`. Returns `spareId` if it moved one. */
export function displaceCall(ledger: Ledger, id: string, spareId: string): string | undefined {
  const earlier = ledger.get("call", id);
  if (earlier === undefined) return undefined;
  ledger.put("call", { ...earlier, id: spareId });
  return spareId;
}

/** Records how a call ended. */
export function closeCall(ledger: Ledger, { id, agentId, tool }: Row<"call">, outcome: Outcome): void {
  ledger.delete("call", id);
  ledger.record("call_outcome", { agent_id: agentId, call_id: id, result: outcome, tool });
}

import { openGate } from "../app/open_gate.ts";
import type { Gate } from "../gate/admit/gate.ts";
import { ensure } from "../gate/controls/leases.ts";
import { gateSettings } from "../gate/store/settings.ts";

const BATCH = 500;

/** Opens the gate that `HEDDLE_HOME=home` names. */
export function openGateAt(home: string): Promise<Gate> {
  return openGate(gateSettings({}, (name) => name === "HEDDLE_HOME" ? home : undefined));
}

/**
 * Adds leases named `filler-N`, then real admissions until the store has gained `records` records. Every other
 * admission is `filler-0`'s, and the rest are spread over all of them.
 */
export async function fillGate(gate: Gate, size: { leases: number; records: number }): Promise<void> {
  const inBatches = async (count: number, work: (index: number) => Promise<unknown>): Promise<void> => {
    for (let done = 0; done < count; done += BATCH) {
      await Promise.all(Array.from({ length: Math.min(BATCH, count - done) }, (_, offset) => work(done + offset)));
    }
  };
  const options = { idleSecs: "none" as const, defaultTools: ["*"] };
  await inBatches(size.leases, (index) => gate.control((ledger) => ensure(ledger, `filler-${index}`, options)));
  await inBatches((size.records - size.leases) / 2, async (index) => {
    const verdict = await gate.admit({ agentId: `filler-${index % 2 ? index * 7919 % size.leases : 0}`, tool: "work" });
    if (verdict.decision === "deny") throw new Error(verdict.reason);
  });
}

import { isAtCap } from "../decide/decide.ts";
import { add, formatMoney, type Money, toMoney } from "../model/money.ts";
import type { Lease } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf, requireLease } from "../store/lineage.ts";

/** An agent's spend after a report. */
export interface SpendResult {
  /** The agent's own total. */
  spent: Money;
  /** Whether its cap or an ancestor's has been reached. */
  capped: boolean;
}

/**
 * Adds spend that has already happened.
 * @throws {Failure} `bad_request` for a negative amount, `not_found` or `killed`.
 */
export function reportSpend(ledger: Ledger, agentId: string, usd: number): SpendResult {
  const amount = toMoney(usd);
  const { spent } = requireLease(ledger, agentId, "unkilled");
  return { spent: add(spent, amount), capped: chargeReported(ledger, agentId, amount) };
}

/** Charges an amount and pauses each lease in the lineage that has reached its cap. Returns whether any has. */
export function chargeReported(ledger: Ledger, agentId: string, amount: Money): boolean {
  const capped = charge(ledger, agentId, amount).filter((lease) => isAtCap(lease) && lease.state !== "killed");
  for (const lease of capped) ledger.put("lease", { ...lease, state: "paused", updatedAt: ledger.now });
  ledger.record("spend", { agent_id: agentId, usd: formatMoney(amount), budget_paused: capped.map(({ id }) => id) });
  return capped.length > 0;
}

/** Adds an amount to an agent's total and to the subtree total of each lease in its lineage. Returns those leases. */
export function charge(ledger: Ledger, agentId: string, amount: Money): Lease[] {
  return lineageOf(ledger, agentId).map((lease) => {
    const spent = lease.id === agentId ? add(lease.spent, amount) : lease.spent;
    const charged = { ...lease, spent, subtreeSpent: add(lease.subtreeSpent, amount) };
    ledger.put("lease", charged);
    return charged;
  });
}

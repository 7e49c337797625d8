import { digest } from "../../seal/sha256.ts";
import type { Call } from "../model/call.ts";
import { journalPolicyOf, writeEntry } from "../model/journal.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";

/** Adds a call to the journal if its agent keeps one, and returns the entry's digest. Its decision must be recorded next. */
export function journalCall(ledger: Ledger, call: Call, reviewSalt?: string): string | undefined {
  const { agentId } = call;
  const policy = ledger.gate.hasJournal && journalPolicyOf(lineageOf(ledger, agentId));
  if (policy === undefined) return undefined;
  const json = writeEntry(call, policy, reviewSalt);
  ledger.journal({ seq: ledger.head.seq + 1, agentId, expiresAt: ledger.now + policy.keepSecs, json });
  return digest(json);
}

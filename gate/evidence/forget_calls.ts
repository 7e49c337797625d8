import { Failure } from "../../host/failure.ts";
import type { Gate } from "../admit/gate.ts";
import { MAX_ERASED } from "../store/backend.ts";
import { AgentFilter } from "./agent_filter.ts";
import { lastSeqBefore } from "./windows.ts";

/** Which journal entries to erase: those that meet every condition given. */
export interface Forgetting {
  /** An agent, with its descendants. */
  agent?: string;
  /** A time, in Unix seconds. */
  before?: number;
  /** The seq of one call's decision. */
  call?: number;
}

/**
 * Erases journal entries, records that it did, and counts them. Admissions go on meanwhile.
 * @throws {Failure} `not_found` for an unknown agent, or a call that has no entry.
 */
export async function forgetCalls(gate: Gate, { agent, before, call }: Forgetting): Promise<number> {
  const agents = agent === undefined ? undefined : await new AgentFilter(gate, agent).requireExisting();
  const headSeq = await gate.read((ledger) => ledger.head.seq);
  const throughSeq = before === undefined ? headSeq : await lastSeqBefore(gate.reports, before, headSeq);
  const seqs: number[] = [];
  for await (const { seq, agentId } of gate.reports.journal({ throughSeq, seqs: call === undefined ? call : [call] })) {
    if (await agents?.has(agentId) !== false) seqs.push(seq);
  }
  if (call !== undefined && seqs.length === 0) {
    throw new Failure("not_found", `the journal has no entry for #${call}; \`heddle log\` shows each call's number`);
  }
  // The record comes first, so that no crash leaves an erasure without one.
  if (seqs.length > 0) {
    await gate.control((ledger) =>
      ledger.record("journal_forget", { entries: seqs.length, agent, before, call, through_seq: throughSeq })
    );
  }
  for (let at = 0; at < seqs.length; at += MAX_ERASED) await gate.erase({ seqs: seqs.slice(at, at + MAX_ERASED) });
  return seqs.length;
}

/** Erases every journal entry that has expired. It writes only if there is one. */
export async function expireJournal(gate: Gate): Promise<void> {
  const { now, hasJournal } = await gate.read(({ now, gate }) => ({ now, hasJournal: gate.hasJournal }));
  while (hasJournal && await gate.erase({ expiredBy: now }) === MAX_ERASED);
}

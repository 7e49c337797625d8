// A coding agent's conversations, as `status` shows them.
import type { Gate } from "../admit/gate.ts";
import { timeOf } from "../model/record.ts";
import type { LeaseStatus } from "./status.ts";
import { eventOfLine, lastSeqBefore, linesInWindow, windowsOf } from "./windows.ts";

/** Hosts do not all say when a conversation ends, so one that has been silent for this long counts as ended. */
export const SILENCE_SECS = 86_400;

/** The id that a hook gave a conversation before projects were remembered. */
const HOOK_ID = /\/([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|h\.[0-9a-f]{32})$/;

/** One conversation. */
export interface Conversation extends LeaseStatus {
  /** The time of the last call or outcome of it or a subagent, or else of its registration. */
  last_active_at: number;
  subagents: string[];
  hasEnded: boolean;
}

/**
 * Splits leases into conversations, newest first, and the rest. Unless `all` is set, ended conversations are only
 * counted.
 */
export async function splitConversations(
  gate: Gate,
  leases: readonly LeaseStatus[],
  { all }: { all: boolean },
): Promise<{ others: LeaseStatus[]; conversations: Conversation[]; hidden: number }> {
  const { now, headSeq } = await gate.read(({ now, head }) => ({ now, headSeq: head.seq }));
  const others: LeaseStatus[] = [];
  const conversationOf = new Map<string | null, Conversation>();
  const isKilled = new Set<string | null>(
    leases.filter(({ state }) => state === "killed").map(({ agent_id }) => agent_id),
  );
  // In order of id, a subagent comes after its conversation.
  for (const lease of leases) {
    const { agent_id, parent_id, project, state } = lease;
    const above = conversationOf.get(parent_id);
    const hasEnded = (state !== "active" && state !== "paused") || isKilled.has(parent_id);
    above?.subagents.push(agent_id);
    if (above !== undefined) conversationOf.set(agent_id, above);
    else if (project === undefined && !(parent_id !== null && HOOK_ID.test(agent_id))) others.push(lease);
    else conversationOf.set(agent_id, { ...lease, last_active_at: 0, subagents: [], hasEnded });
  }
  const found = [...new Set(conversationOf.values())];
  let waiting = found.filter(({ hasEnded }) => all || !hasEnded);
  const afterSeq = all || waiting.length === 0 ? 0 : await lastSeqBefore(gate.reports, now - SILENCE_SECS, headSeq);
  const conversations: Conversation[] = [];
  for (const window of windowsOf({ afterSeq, throughSeq: headSeq }, "newest")) {
    if (waiting.length === 0) break;
    const agentIds = waiting.flatMap(({ agent_id, subagents }) => [agent_id, ...subagents]);
    const containing = ["decision", "call_outcome", "lease"].map((kind) => `"kind":"${kind}"`);
    const unseen = new Set(waiting);
    for (const line of (await linesInWindow(gate.reports, { ...window, agentIds, containing })).reverse()) {
      const event = unseen.size > 0 ? eventOfLine(line) : undefined;
      const conversation = conversationOf.get(event?.payload.agent_id ?? "");
      if (event && conversation && unseen.delete(conversation)) {
        conversations.push({ ...conversation, last_active_at: timeOf(event) });
      }
    }
    waiting = [...unseen];
  }
  if (all) conversations.push(...waiting);
  return { others, conversations, hidden: found.length - conversations.length };
}

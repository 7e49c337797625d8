// Stopping an agent, in part or whole, for a while or for good.
import { Failure } from "../../host/failure.ts";
import { endOf, nextExpiry } from "../model/lease.ts";
import { requireToolName } from "../model/tool_name.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf, requireLease, subtreeOf } from "../store/lineage.ts";
import { dropReview } from "./reviews.ts";

/** Denies every call of an agent and its descendants until {@link resume}. */
export function pause(ledger: Ledger, agentId: string): void {
  ledger.put("lease", { ...requireLease(ledger, agentId, "unkilled"), state: "paused", updatedAt: ledger.now });
  ledger.record("pause", { agent_id: agentId, state: "paused" });
}

/** Takes one tool from an agent and its descendants until {@link resume}. */
export function clip(ledger: Ledger, agentId: string, tool: string): void {
  requireToolName(tool);
  // Stored twice: first so that the record notes the change, then to add the record's cid to the clip.
  putClip(ledger, agentId, { tool });
  putClip(ledger, agentId, { tool, cid: ledger.record("clip", { agent_id: agentId, tool }).cid });
}

/** Stores a clip, with no evidence. */
export function putClip(ledger: Ledger, agentId: string, { tool, cid }: { tool: string; cid?: string }): void {
  const lease = requireLease(ledger, agentId, "unkilled");
  const at = lease.clips.findIndex((clip) => clip.tool === tool);
  const clips = at === -1 ? [...lease.clips, { tool, cid }] : lease.clips.with(at, { tool, cid });
  ledger.put("lease", { ...lease, clips, updatedAt: ledger.now });
}

/**
 * Lifts a pause and all clips, and revives a lease that expired through idleness.
 * @throws {Failure} `killed`, or `bad_request` past the deadline or once a supervised lease has expired.
 */
export function resume(ledger: Ledger, agentId: string): void {
  const lease = requireLease(ledger, agentId, "unkilled");
  const supervised = lease.supervisionRoot !== undefined;
  const end = endOf(lease, ledger.now);
  if (end === "deadline_exceeded" || (end !== undefined && supervised)) {
    throw new Failure("bad_request", `the lease of agent '${agentId}' has expired permanently; use a new id`);
  }
  const expiresAt = supervised ? lease.expiresAt : nextExpiry(lease, ledger);
  ledger.put("lease", { ...lease, state: "active", clips: [], expiresAt, lapsed: undefined, updatedAt: ledger.now });
  ledger.record("resume", { agent_id: agentId, state: "active" });
}

/** Ends an agent and all its descendants for good. Counts them, and those that have a swarm task. */
export function kill(ledger: Ledger, agentId: string): { revoked: number; swarm: number } {
  const subtree = subtreeOf(ledger, requireLease(ledger, agentId));
  const reviews = subtree.flatMap((lease) => ledger.owned("review", lease.id));
  for (const review of reviews) dropReview(ledger, review);
  for (const lease of subtree) {
    if (lease.state !== "killed") {
      ledger.put("lease", { ...lease, state: "killed", expiresAt: 0, updatedAt: ledger.now });
    }
  }
  const swarm = subtree.filter((lease) => lease.swarmTaskId !== undefined).length;
  ledger.record("kill", { agent_id: agentId, revoked_n: subtree.length, swarm_n: swarm });
  return { revoked: subtree.length, swarm };
}

/** Ends an agent for good without reading its descendants, which count as killed through it. */
export function killTop(ledger: Ledger, agentId: string): void {
  const top = requireLease(ledger, agentId);
  for (const id of ledger.get("reviewQueue", lineageOf(ledger, agentId).at(-1)?.id ?? agentId)?.reviewIds ?? []) {
    const review = ledger.get("review", id);
    if (review && lineageOf(ledger, review.agentId).some((lease) => lease.id === agentId)) dropReview(ledger, review);
  }
  if (top.state !== "killed") ledger.put("lease", { ...top, state: "killed", expiresAt: 0, updatedAt: ledger.now });
  ledger.record("kill", { agent_id: agentId });
}

/** Pauses every agent, those made later too, or lifts that. Each agent's own pause is left as it is. */
export function setHalted(ledger: Ledger, halted: boolean): void {
  ledger.put("gate", { ...ledger.gate, halted });
  ledger.record(halted ? "halt" : "unhalt", {});
}

import type { Gate } from "../../gate/admit/gate.ts";
import { bindingOf } from "../../gate/controls/bindings.ts";
import { type LeaseStatus, statusOf } from "../../gate/evidence/status.ts";
import { formatMoney } from "../../gate/model/money.ts";
import { lineageOf } from "../../gate/store/lineage.ts";
import type { CallTally } from "./call_tally.ts";

/** The most agents that are listed under one parent, and in all. A search finds the others. */
const MAX_SIBLINGS = 100;
const MAX_ROWS = 500;
/** A tree of up to this many agents starts unfolded. */
const MAX_UNFOLDED = 60;

/** One row of the tree. */
export interface AgentRow extends Pick<LeaseStatus, "agent_id" | "parent_id" | "state" | "clips" | "run"> {
  depth: number;
  children: number;
  isOpen: boolean;
  /** Whether `resume` would change something: the agent is itself paused or clipped, or its lease has expired. */
  canResume: boolean;
  /** Whether it is paused itself, and not just by a halt or an ancestor. */
  isPaused: boolean;
  /** US dollars that it and its descendants have spent. */
  spent: string;
  cap?: string;
  /** The last call or change of lease, its own or a descendant's. */
  activeAt: number;
}

/**
 * Returns the visible rows of the agents' tree: the most recently active children of each parent. `toggled` names the
 * agents that the user has folded or unfolded. With `find`, it returns a flat list of the ids that contain that text.
 */
export async function agentTree(
  gate: Gate,
  tally: CallTally,
  { toggled, find }: { toggled: readonly string[]; find: string },
): Promise<{ rows: AgentRow[]; total: number; unlisted: number }> {
  const families = new Map<string | undefined, { id: string; activeAt: number }[]>();
  const wanted = find.toLowerCase();
  let total = 0;
  // Checking every row would take seconds in a large store, so only those that are shown are parsed.
  for await (const { id, owner, json } of gate.reports.storedRows("lease")) {
    total++;
    if (wanted !== "" && !id.toLowerCase().includes(wanted)) continue;
    const activeAt = Math.max(Number(/"updatedAt":(\d+)/.exec(json)?.[1] ?? 0), tally.lastCallOf(id));
    families.getOrInsertComputed(wanted === "" ? owner : undefined, () => []).push({ id, activeAt });
  }

  /** Passes each agent's activity time up to its ancestors, and returns the latest among a parent's children. */
  function latestIn(parentId: string | undefined): number {
    return (families.get(parentId) ?? []).reduce((latest, member) => {
      member.activeAt = Math.max(member.activeAt, latestIn(member.id));
      return Math.max(latest, member.activeAt);
    }, 0);
  }
  latestIn(undefined);

  const places: (Pick<AgentRow, "depth" | "children" | "isOpen" | "activeAt"> & { id: string })[] = [];
  let unlisted = 0;
  function visit(parentId: string | undefined, depth: number): void {
    const family = families.get(parentId)?.sort((one, other) => other.activeAt - one.activeAt) ?? [];
    // The shown rows are sorted by id, so that they do not move under the pointer with each call.
    const shown = family.slice(0, MAX_SIBLINGS).sort((one, other) => one.id < other.id ? -1 : 1);
    unlisted += family.length;
    for (const { id, activeAt } of shown) {
      if (places.length >= MAX_ROWS) return;
      const isOpen = total <= MAX_UNFOLDED !== toggled.includes(id);
      places.push({ id, activeAt, depth, isOpen, children: families.get(id)?.length ?? 0 });
      unlisted--;
      if (isOpen) visit(id, depth + 1);
    }
  }
  visit(undefined, 0);

  const rows = await gate.read((ledger) =>
    places.flatMap(({ id, ...place }) => {
      const [lease, ...ancestors] = lineageOf(ledger, id);
      if (lease === undefined) return [];
      const halted = ledger.gate.halted || ancestors.some(({ state }) => state === "paused");
      const { agent_id, parent_id, state, clips } = statusOf(lease, { now: ledger.now, halted });
      const isPaused = lease.state === "paused";
      const canResume = state === "expired"
        ? lease.supervisionRoot === undefined
        : (state === "active" || state === "paused") && (isPaused || clips.length > 0);
      const money = { spent: formatMoney(lease.subtreeSpent), cap: lease.spendCap && formatMoney(lease.spendCap) };
      const run = bindingOf(ledger, lease)?.run;
      return { ...place, ...money, agent_id, parent_id, state, clips, run, isPaused, canResume };
    })
  );
  return { rows, total, unlisted };
}

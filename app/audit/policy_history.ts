// Rebuilds, from the evidence, the policy that applied to each call and the approvals that it had.
import type { WorkflowPin } from "../../gate/controls/workflow_pins.ts";
import { lists } from "../../gate/decide/permits.ts";
import type { GateEvent, PayloadOf } from "../../gate/model/events.ts";
import { MAX_LINEAGE } from "../../gate/model/lease.ts";
import type { Rule } from "../../gate/model/rule.ts";
import type { Consent } from "./consent.ts";

/** What one agent's policy asks of its own calls and its descendants'. */
export interface Terms {
  readonly rules: readonly Rule[];
  readonly rulesDigest?: string;
  readonly irreversible: readonly string[];
  readonly pins: readonly Pick<WorkflowPin, "name" | "tools" | "runFrom" | "definition">[];
}

/** Values with the record number from which each applies, oldest first. */
type History<T> = [seq: number, value: T][];

const NO_TERMS: Terms = { rules: [], irreversible: [], pins: [] };

/**
 * Returns the parent that an id such as `coder/1` implies. A later audit needs a lease record only if it names another
 * parent.
 */
export function parentByName(agentId: string): string | undefined {
  const end = agentId.lastIndexOf("/");
  return end === -1 ? undefined : agentId.slice(0, end);
}

/** Reads events in order, and returns the policy at any decision so far. Its memory does not grow with the calls. */
export class PolicyHistory {
  readonly #terms = new Map<string, History<Terms>>();
  readonly #bindings = new Map<string, History<PayloadOf<"bind"> | undefined>>();
  readonly #parents = new Map<string, History<string | undefined>>();
  readonly #hasApprovers: History<boolean> = [];
  readonly #reviews = new Map<string, PayloadOf<"review_approve">>();
  /** The grant that was just consumed, which the next decision uses. */
  #consumed: PayloadOf<"action_consume"> | undefined;
  readonly #grantUses = new Set<number>();

  /** Reads the next event. */
  onEvent({ seq, kind, payload }: GateEvent): void {
    switch (kind) {
      case "decision":
        if (this.#consumed?.agent_id === payload.agent_id && this.#consumed.tool === payload.tool) {
          this.#grantUses.add(seq);
        }
        return void (this.#consumed = undefined);
      case "action_consume":
        return void (this.#consumed = payload);
      case "review_approve":
        return void this.#reviews.set(payload.review_id, payload);
      case "lease": {
        const [id, parentId] = [payload.agent_id, payload.parent_id ?? undefined];
        if (parentId !== this.#parentOf(id, seq)) this.#parents.getOrInsert(id, []).push([seq, parentId]);
        return;
      }
      case "policy": {
        const history = this.#terms.getOrInsert(payload.agent_id, []);
        return void history.push([seq, changed(valueAt(history, seq) ?? NO_TERMS, payload)]);
      }
      case "policy_apply":
        return void this.#hasApprovers.push([seq, payload.approvers !== undefined]);
      case "bind":
      case "unbind":
        return void this.#bindings.getOrInsert(payload.agent_id, []).push([seq, kind === "bind" ? payload : undefined]);
      case "restore":
        // A restore brings back the backup's policy. One recorded by an earlier release lacks `backup_seq`.
        for (const history of this.#terms.values()) {
          history.push([seq, valueAt(history, payload.backup_seq ?? 0) ?? NO_TERMS]);
        }
        // It also drops each `unbind` since the backup, so the last binding applies again.
        for (const history of this.#bindings.values()) {
          const backupSeq = payload.backup_seq ?? seq;
          const bound = history.findLast(([from, binding]) => from > backupSeq && binding !== undefined);
          history.push([seq, bound?.[1] ?? valueAt(history, backupSeq)]);
        }
    }
  }

  /** Returns the terms and bindings that applied to a decision: its agent's first, then each ancestor's. */
  over({ seq, payload }: GateEvent<"decision">): { terms: Terms[]; bindings: PayloadOf<"bind">[] } {
    const found: ReturnType<PolicyHistory["over"]> = { terms: [], bindings: [] };
    for (const id of this.lineage(payload.agent_id, seq)) {
      const [terms, binding] = [valueAt(this.#terms.get(id), seq), valueAt(this.#bindings.get(id), seq)];
      if (terms !== undefined) found.terms.push(terms);
      if (binding !== undefined) found.bindings.push(binding);
    }
    return found;
  }

  /** Returns an agent and its ancestors as of record `seq`, nearest first. */
  lineage(agentId: string, seq: number): string[] {
    const ids: string[] = [];
    for (
      let id: string | undefined = agentId;
      id !== undefined && ids.length < MAX_LINEAGE;
      id = this.#parentOf(id, seq)
    ) {
      ids.push(id);
    }
    return ids;
  }

  /** Returns the decision's agent or its nearest ancestor that has a binding, or a pin on the decision's tool. */
  tieHolder({ seq, payload: { agent_id, tool } }: GateEvent<"decision">): string | undefined {
    return this.lineage(agent_id, seq).find((id) =>
      valueAt(this.#bindings.get(id), seq) ??
        valueAt(this.#terms.get(id), seq)?.pins.some((pin) => lists(pin.tools, tool))
    );
  }

  /** Returns whether the policy named approvers as of record `seq`. */
  hasApprovers(seq: number): boolean {
    return valueAt(this.#hasApprovers, seq) ?? false;
  }

  /** Returns the last approval of the review that a decision used. */
  reviewOf({ payload }: GateEvent<"decision">): PayloadOf<"review_approve"> | undefined {
    return payload.review_id === undefined ? undefined : this.#reviews.get(payload.review_id);
  }

  /** Returns the approval that a decision claims. */
  consentOf({ seq, payload }: GateEvent<"decision">): Consent {
    return {
      isApproved: payload.review_id !== undefined || this.#grantUses.has(seq),
      names: payload.approved_by ?? [],
    };
  }

  #parentOf(agentId: string, seq: number): string | undefined {
    const entry = this.#parents.get(agentId)?.findLast(([from]) => from <= seq);
    return entry === undefined ? parentByName(agentId) : entry[1];
  }
}

function valueAt<T>(history: History<T> | undefined, seq: number): T | undefined {
  return history?.findLast(([from]) => from <= seq)?.[1];
}

function changed(terms: Terms, { rules, rules_digest, irreversible, workflows }: PayloadOf<"policy">): Terms {
  return {
    ...terms,
    ...rules_digest !== undefined && { rules: JSON.parse(rules ?? "[]"), rulesDigest: rules_digest ?? undefined },
    ...irreversible !== undefined && { irreversible: irreversible ?? [] },
    ...workflows !== undefined && { pins: JSON.parse(workflows) },
  };
}

// A workflow pin restricts some of an agent's tools to the runs of one version of a workflow, signed by certain keys.
import { Failure } from "../../host/failure.ts";
import { canonical } from "../../seal/json.ts";
import { digest } from "../../seal/sha256.ts";
import type { Lease, Row } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";

/** An entry of an agent's `workflows`, with what was pinned for it. */
export type WorkflowPin = Row<"workflow">;

/** Makes a pin's row. Its id is its digest, so agents with the same entry share it. */
export function workflowPin(terms: Omit<WorkflowPin, "id">): WorkflowPin {
  return { id: digest(canonical(terms)), ...terms };
}

/**
 * A lease's own pins.
 * @throws {Failure} `store_unavailable` when the store has lost one.
 */
export function workflowPinsOf(ledger: Ledger, { id, workflowIds = [] }: Lease): WorkflowPin[] {
  return workflowIds.map((pinId) => {
    const pin = ledger.get("workflow", pinId);
    if (pin !== undefined) return pin;
    throw new Failure("store_unavailable", `a workflow of agent '${id}' is missing; restore the store from a backup`);
  });
}

/** How the pinned definitions, logs and keys differ, a line for each difference. */
export function pinChanges(before: readonly WorkflowPin[], after: readonly WorkflowPin[]): string[] {
  return after.flatMap((pin) => {
    const old = before.find(({ name }) => name === pin.name);
    const keysOf = (of?: WorkflowPin) => new Set(of?.signers.map(({ agent, key }) => `${agent} ${key}`));
    const changes = [];
    if (old === undefined) changes.push(`pins definition ${pin.definition}`);
    else if (old.definition !== pin.definition) {
      changes.push(`definition ${old.definition} -> ${pin.definition}; runs of the old one grant nothing`);
    }
    if (old && (old.log ? old.log !== pin.log : old.host !== pin.host || old.logDir !== pin.logDir)) {
      changes.push(`log ${old.log ?? `${old.host}:${old.logDir}`} -> ${pin.log}`);
    }
    for (const signer of keysOf(pin).difference(keysOf(old))) changes.push(`trusts ${signer}`);
    for (const signer of keysOf(old).difference(keysOf(pin))) changes.push(`no longer trusts ${signer}`);
    return changes.map((change) => `workflow ${pin.name}: ${change}`);
  });
}

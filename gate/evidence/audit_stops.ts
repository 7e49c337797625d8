// Finds calls that were allowed after a kill, pause, halt or revocation. It needs only the evidence, so it works on a
// bundle, and finds an edit to the store that was undone afterwards.
import { splitRowKey } from "../model/authority.ts";
import type { GateEvent } from "../model/events.ts";
import { MAX_LINEAGE } from "../model/lease.ts";
import type { OnProblem } from "./audit_state.ts";

const HALT = "halt";

/** Checks that no call was allowed while a stop was in force. Its memory grows with the leases, not with the calls. */
export class StopCheck {
  readonly parents: Map<string, string> = new Map();
  /** Each stop in force, in words, by `kill ID`, `pause ID`, `credential:ID` or {@link HALT}. */
  readonly stops: Map<string, string> = new Map();
  /** For each stop that was violated, `FIRST COUNT`: the seq of the first allow that violated it, and how many did. */
  readonly passed: Map<string, string> = new Map();

  /** Processes the next event. */
  onEvent({ seq, kind, payload, ts }: GateEvent): void {
    const { stops } = this;
    const stop = (key: string, what: string): unknown => stops.getOrInsert(key, `record ${seq} ${what}`);
    // DeadBolt's guarantees were different, so of its stops only kills count, and only against calls after the
    // migration.
    const isMigrated = ts !== undefined;
    if (kind === "lease") {
      if (payload.parent_id) this.parents.set(payload.agent_id, payload.parent_id);
      if (payload.state === "killed") stop(`kill ${payload.agent_id}`, `killed agent '${payload.agent_id}'`);
    } else if (kind === "kill") stop(`kill ${payload.agent_id}`, `killed agent '${payload.agent_id}'`);
    else if (isMigrated) return;
    else if (kind === "decision" && payload.outcome === "allow") this.#checkAllow(seq, payload);
    else if (kind === "pause") stop(`pause ${payload.agent_id}`, `paused agent '${payload.agent_id}'`);
    else if (kind === "resume") stops.delete(`pause ${payload.agent_id}`);
    else if (kind === "halt") stop(HALT, "halted the gate");
    else if (kind === "unhalt") stops.delete(HALT);
    else if (kind === "credential_issue") stops.delete(`credential:${payload.credential_id}`);
    else if (kind === "credential_revoke") {
      stop(`credential:${payload.credential_id}`, `revoked credential '${payload.credential_id}'`);
    }
    for (const [key, , after] of payload.rows ?? []) {
      if (after === null && key.startsWith("lease ")) this.parents.delete(splitRowKey(key).id);
    }
  }

  /**
   * Reports each stop that was violated. A further allow changes the text, so an earlier acknowledgement does not cover
   * it.
   */
  finish(onProblem: OnProblem): void {
    for (const [stop, allows] of this.passed) {
      const [first, count] = allows.split(" ").map(Number);
      const calls = count === 1
        ? `record ${first} allows a call`
        : `${count} calls were allowed, from record ${first},`;
      onProblem(`${calls} after ${stop}`);
    }
  }

  #checkAllow(seq: number, { agent_id, actor = "" }: { agent_id: string; actor?: string }): void {
    const { stops } = this;
    if (stops.size === 0) return;
    let stop = stops.get(HALT) ?? stops.get(actor);
    for (let id: string | undefined = agent_id, depth = 0; id !== undefined && depth < MAX_LINEAGE; depth++) {
      stop = stops.get(`kill ${id}`) ?? stop ?? stops.get(`pause ${id}`);
      id = this.parents.get(id);
    }
    if (stop === undefined) return;
    const [first = seq, count = 0] = this.passed.get(stop)?.split(" ").map(Number) ?? [];
    this.passed.set(stop, `${first} ${count + 1}`);
  }
}

// Checks that each allowed call was checked against the runs that its agent's pins and bindings require, in the states
// that those runs had at the time.
import { lists } from "../../gate/decide/permits.ts";
import type { GateEvent } from "../../gate/model/events.ts";
import type { RunNamer } from "../../gate/policy/run_namer.ts";
import type { Run } from "../../shuttle/model/run.ts";
import type { AuditCheck, CheckContext } from "./checks.ts";
import { allowedCall, isPortable } from "./consent.ts";

/** A run that some calls had to name. */
interface Demand {
  /** The record number of the first of those calls. */
  readonly seq: number;
  readonly tool: string;
  readonly heads: readonly string[];
  /** The digest of a pinned definition, or the hash of a bound run's start. */
  readonly wanted: string;
  readonly words: string;
}

/** A record of a run at which calls were allowed. */
interface Head {
  /**
   * The last call that named only this record. When a call names two, the gate may have read one run twice, before and
   * after a step.
   */
  lastSeq: number;
  /** Absent until the record is found in the log. */
  run?: { id: string; start?: string; definition?: string };
}

/** Checks calls against their agents' pins and bindings. Its memory grows with the runs, not with the calls. */
export class TieCheck implements AuditCheck {
  readonly #context: CheckContext;
  readonly #demands = new Map<string, Demand>();
  readonly #heads = new Map<string, Head>();
  /** Each time that the gate saw a run grow, by the hash of its start. */
  readonly #growth = new Map<string, { seq: number; records: number }[]>();
  #lastJournaled = 0;

  constructor(context: CheckContext) {
    this.#context = context;
  }

  onEvent(event: GateEvent): void {
    const { seq, kind, payload } = event;
    if (kind === "run_head") this.#growth.getOrInsert(payload.start, []).push({ seq, records: payload.records });
    if (kind !== "decision" || payload.outcome !== "allow") return;
    const { tool, run_heads: heads = [] } = payload;
    for (const hash of heads) {
      const head = this.#heads.getOrInsert(hash, { lastSeq: 0 });
      if (heads.length === 1) head.lastSeq = seq;
    }
    const demand = (wanted: string, words: string): void => {
      if (heads.length === 0) this.#context.onFinding(`record ${seq} allows '${tool}' without ${words}`);
      else this.#demands.getOrInsert(`${wanted} ${heads}`, { seq, tool, heads, wanted, words });
    };
    const { terms, bindings } = this.#context.policy.over(event);
    for (const { run, start } of bindings) demand(start, `run '${run}', to which its agent was bound`);
    for (const { name, tools, definition } of terms.flatMap(({ pins }) => pins)) {
      if (!lists(tools, tool)) continue;
      demand(definition, `a run of the pinned version of workflow '${name}'`);
      if (payload.journal !== undefined) this.#lastJournaled = seq;
    }
  }

  onRun({ id, startHash: start, workflow, trail, damage, cancelled }: Run): void {
    for (const [position, { hash }] of damage === undefined ? trail.entries() : []) {
      const head = this.#heads.get(hash);
      if (head === undefined) continue;
      head.run = { id, start, definition: workflow?.digest };
      const left = this.#growth.get(start ?? "")?.find(({ records }) => records > position + 1);
      if (left !== undefined && left.seq < head.lastSeq) {
        this.#context.onFinding(`record ${head.lastSeq} allows a call by a state that run '${id}' had left`);
      } else if (cancelled !== undefined && position === trail.length - 1) {
        this.#context.onFinding(`run '${id}' allowed a call after it was cancelled`);
      }
    }
  }

  async finish(): Promise<void> {
    for (const { seq, tool, heads, wanted, words } of this.#demands.values()) {
      if (this.#mayName(heads, ({ start, definition }) => wanted === start || wanted === definition)) continue;
      this.#context.onFinding(`record ${seq} allows '${tool}' without ${words}`);
    }
    if (this.#lastJournaled > 0) await this.#checkNames();
  }

  /** Recomputes, from the journal, which run each call's arguments name, and checks that the call used that run. */
  async #checkNames(): Promise<void> {
    const { compileRunNamer } = await import("../../gate/policy/run_namer.ts");
    const namers = new Map<string, RunNamer>();
    for await (const journaled of this.#context.journaledCalls(this.#lastJournaled)) {
      const [call, { event }] = [allowedCall(journaled), journaled];
      const { run_heads: heads = [] } = event.payload;
      if (call === undefined || heads.length === 0) continue;
      for (const { tools, runFrom } of this.#context.policy.over(event).terms.flatMap(({ pins }) => pins)) {
        if (!lists(tools, call.tool) || !isPortable(runFrom)) continue;
        const namer = namers.get(runFrom) ?? namers.getOrInsert(runFrom, await compileRunNamer(runFrom));
        const named = namer({ ...call, effects: undefined });
        if (this.#mayName(heads, ({ id }) => id === named)) continue;
        this.#context.onFinding(`record ${event.seq} allows '${call.tool}' by another run than its ${runFrom} names`);
      }
    }
  }

  /**
   * Returns whether any of the records may belong to a wanted run. A record missing from the log counts as a match,
   * because the cross-check reports it.
   */
  #mayName(heads: readonly string[], isWanted: (run: NonNullable<Head["run"]>) => boolean): boolean {
    return heads.map((hash) => this.#heads.get(hash)?.run).some((run) => run === undefined || isWanted(run));
  }
}

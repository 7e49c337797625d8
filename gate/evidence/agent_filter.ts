import { Failure } from "../../host/failure.ts";
import { type EvidenceRecord, recordsOf } from "../model/record.ts";
import { requireToken } from "../model/token.ts";
import type { Reports } from "../store/backend.ts";
import { lineageOf, subtreeOf } from "../store/lineage.ts";
import type { HistoryReader } from "./journaled_calls.ts";

const MAX_REMEMBERED = 100_000;

/** An agent with its descendants: what `--agent` selects in a report. */
export class AgentFilter {
  readonly agentId: string;
  readonly #store: HistoryReader;
  readonly #withChildren: boolean;
  readonly #known = new Map<string, boolean>();

  /** @throws {Failure} when the id is not a token. */
  constructor(store: HistoryReader, agentId: string, { children = true } = {}) {
    requireToken("agent id", agentId);
    this.#withChildren = children;
    this.agentId = agentId;
    this.#store = store;
  }

  /** The agent's id, and those of the descendants that it has now. */
  async ids(): Promise<string[]> {
    const ids = await this.#store.read((ledger) => {
      const lease = ledger.get("lease", this.agentId);
      return lease === undefined || !this.#withChildren ? [this.agentId] : subtreeOf(ledger, lease).map(({ id }) => id);
    });
    for (const id of ids) this.#known.set(id, true);
    return ids;
  }

  /**
   * Whether an id is the agent's or a descendant's, however new. A conversation whose lease is gone is matched by its
   * id's prefix.
   */
  async has(id: string | undefined): Promise<boolean> {
    if (id === undefined) return false;
    const known = id === this.agentId || this.#known.get(id);
    if (known !== undefined || !this.#withChildren) return known ?? false;
    const lineage = await this.#store.read((ledger) => lineageOf(ledger, id));
    if (lineage.length === 0) return id.startsWith(`${this.agentId}/`);
    if (this.#known.size > MAX_REMEMBERED) this.#known.clear();
    const isIn = lineage.some((lease) => lease.id === this.agentId);
    this.#known.set(id, isIn);
    return isIn;
  }

  /** Whether the agent has a lease, or any record: one without a lease can still have been denied. */
  async exists(): Promise<boolean> {
    if (await this.#store.read((ledger) => ledger.get("lease", this.agentId) !== undefined)) return true;
    for await (const _ of this.#store.reports.evidence({ agentIds: [this.agentId] })) return true;
    return false;
  }

  /**
   * Refuses a mistyped id, whose empty report would read as "it did nothing".
   * @throws {Failure} `not_found`.
   */
  async requireExisting(): Promise<this> {
    if (await this.exists()) return this;
    throw new Failure("not_found", `there is no agent '${this.agentId}', and no record of one`);
  }
}

/** Yields the records of the agents that a filter selects, or all records, in order. */
export async function* selectRecords(
  reports: Pick<Reports, "evidence">,
  agents: AgentFilter | undefined,
): AsyncGenerator<EvidenceRecord> {
  for await (const record of recordsOf(reports.evidence({ agentIds: await agents?.ids() }))) {
    if (await agents?.has(record.payload.agent_id) !== false) yield record;
  }
}

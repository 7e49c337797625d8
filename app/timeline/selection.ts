// Decides what a query selects. Hints let the store skip records without reading them; the `has*` methods then decide.
import { AgentFilter } from "../../gate/evidence/agent_filter.ts";
import type { HistoryReader } from "../../gate/evidence/journaled_calls.ts";
import { eventOfLine, linesInWindow, type SeqRange, windowsOf } from "../../gate/evidence/windows.ts";
import { type GateEvent, runsNamedBy } from "../../gate/model/events.ts";
import type { Payload } from "../../gate/model/record.ts";
import { lineageOf } from "../../gate/store/lineage.ts";
import { matches } from "../../host/pattern.ts";
import type { Json } from "../../seal/json.ts";
import { OPAQUE, WORDS } from "./describe_event.ts";
import type { TimelineEvent, TimelineQuery } from "./event.ts";
import { leavesOf } from "./words.ts";

/** A query, with what had to be looked up to apply it. */
export class Selection {
  readonly query: TimelineQuery;
  readonly agents: AgentFilter | undefined;
  readonly #store: HistoryReader;
  readonly #runs: ReadonlySet<string>;
  /** The hashes, review ids and call ids by which records belong to those runs, and the agents of such records. */
  readonly #links = new Set<Json | undefined>();
  readonly #runAgents = new Set<string>();
  #linkedSeq = 0;
  #ancestors: ReadonlySet<string | undefined> = new Set();

  constructor(store: HistoryReader, query: TimelineQuery) {
    this.query = query;
    this.agents = query.agent === undefined ? undefined : new AgentFilter(store, query.agent);
    this.#store = store;
    this.#runs = new Set(query.run === undefined ? query.context?.runs : [query.run]);
  }

  /** Whether any evidence names the query's run, as of the last {@link prepare}. */
  get hasRunEvidence(): boolean {
    return this.#runAgents.size + this.#links.size > 0;
  }

  /**
   * Looks up the agent's ancestors, and the ids that link records in a range to the query's runs. This needs its own
   * pass, because a review's records come before the record that links them to a run.
   */
  async prepare({ afterSeq, throughSeq }: SeqRange): Promise<void> {
    const { agent, context, run } = this.query;
    if (agent !== undefined && context !== undefined) {
      this.#ancestors = new Set(await this.#store.read((ledger) => lineageOf(ledger, agent).map(({ id }) => id)));
    }
    if (this.#runs.size === 0) return;
    const containing = run === undefined ? ['"kind":"move_admit"'] : [`"run":${JSON.stringify(run)}`, '"run_heads"'];
    for (const window of windowsOf({ afterSeq: Math.max(afterSeq, this.#linkedSeq), throughSeq }, "oldest")) {
      for (const line of await linesInWindow(this.#store.reports, { ...window, containing })) {
        const payload: Payload | undefined = eventOfLine(line)?.payload;
        if (payload === undefined || !this.#namesRun(payload)) continue;
        for (const link of [payload.start, payload.head, payload.review_id, payload.call_id]) this.#links.add(link);
        if (payload.agent_id !== undefined) this.#runAgents.add(payload.agent_id);
      }
    }
    this.#links.delete(undefined);
    this.#linkedSeq = throughSeq;
  }

  /** Returns the only agents whose records can be selected, or `undefined` if any agent's can. */
  async agentIds(): Promise<string[] | undefined> {
    if (this.query.run !== undefined) return [...this.#runAgents];
    return this.query.context === undefined ? await this.agents?.ids() : undefined;
  }

  /** Search strings, one of which is in every selected record's line, or `undefined` if there are no such strings. */
  get containing(): string[] | undefined {
    const { tool, kinds } = this.query;
    if (kinds?.every((kind) => kind === "deny")) return ['deny"'];
    if (tool !== undefined && !tool.startsWith("*")) return [`"tool":"${tool.split("*")[0]}`];
    if (kinds === undefined || kinds.includes("allow") || kinds.includes("deny")) return undefined;
    // Kinds such as `policy_apply` and `pin_set` share prefixes, so a few prefixes cover them all.
    const names = Object.entries(WORDS).filter(([, words]) => words !== null && kinds.includes(words[0]));
    return [...new Set(names.map(([name]) => `"kind":"${name.split("_")[0]}`))];
  }

  /**
   * A word that the stored form of every `grep` match must contain. It avoids parts of "none", which is how null and
   * empty lists are shown.
   */
  get grepWord(): string | undefined {
    const words = this.query.grep?.match(/[a-z0-9]+/gi)?.filter((word) => !"none".includes(word.toLowerCase()));
    return words?.sort((one, other) => other.length - one.length)[0];
  }

  /** Returns whether a record belongs to the query's agent and run. */
  async hasRecord({ kind, payload }: GateEvent): Promise<boolean> {
    const { agent_id, review_id, call_id }: Payload = payload;
    const isOfRun = this.#runs.size > 0 &&
      (this.#namesRun(payload) || (kind !== "decision" && (this.#links.has(review_id) || this.#links.has(call_id))));
    if (this.query.run !== undefined && !isOfRun) return false;
    if (this.agents === undefined || await this.agents.has(agent_id)) return true;
    if (this.query.context === undefined || kind === "decision") return false;
    if (WORDS[kind]?.[0] === "approval") return isOfRun;
    return WORDS[kind]?.[0] === "control" && (agent_id === undefined || this.#ancestors.has(agent_id));
  }

  /** Returns whether a step belongs to the query's agent. */
  async hasStep({ agent, run }: { agent: string; run: string }): Promise<boolean> {
    if (this.agents === undefined || this.query.context?.runs.includes(run)) return true;
    return await this.agents.has(agent ?? undefined);
  }

  /** Returns whether an event meets the rest of the query. */
  hasEvent(event: TimelineEvent): boolean {
    const { kinds, tool, since = -Infinity, until = Infinity, grep } = this.query;
    if (kinds?.includes(event.kind) === false || event.ts < since || event.ts >= until) return false;
    if (tool !== undefined && (event.tool === undefined || !matches(tool, event.tool))) return false;
    if (grep === undefined) return true;
    const fields = Object.entries(event.record).filter(([name]) => !OPAQUE.test(name) && name !== "journal");
    const { args, cwd, dest, effects } = event.call ?? {};
    const wanted = grep.toLowerCase();
    const isFound = (text: string): boolean => text.toLowerCase().includes(wanted);
    return isFound(event.subject) || isFound(event.type) ||
      leavesOf([args ?? null, cwd ?? null, dest ?? null, effects ?? null, Object.fromEntries(fields)]).some(isFound);
  }

  #namesRun(payload: Payload): boolean {
    const heads = Array.isArray(payload.run_heads) ? payload.run_heads : [];
    return runsNamedBy(payload).some((run) => this.#runs.has(run)) || heads.some((head) => this.#links.has(head));
  }
}

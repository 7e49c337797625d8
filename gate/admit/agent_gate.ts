import { Failure } from "../../host/failure.ts";
import { closeCall } from "../controls/calls.ts";
import { authorise, authoriseChild, authorisePins, type Bearer } from "../controls/credentials.ts";
import { registerChild, renew } from "../controls/leases.ts";
import { admitMove, type Mover, type MoveRequest, refuseMover, reportMove, type RunReport } from "../controls/moves.ts";
import { MAX_PINNED_TOOLS, pinTools } from "../controls/pins.ts";
import type { RunReader } from "../decide/bound_run.ts";
import {
  type Admitter,
  type Call,
  type ChildRequest,
  type HoldOptions,
  MAX_WAIT_SECS,
  type Outcome,
  type Sighting,
  type Standing,
  type StandingQuery,
} from "../model/call.ts";
import { envelopeOf, fingerprintOf } from "../model/exact_action.ts";
import type { Review } from "../model/rows.ts";
import { isToken, TOKEN_GRAMMAR } from "../model/token.ts";
import { isToolName, TOOL_NAME_GRAMMAR } from "../model/tool_name.ts";
import { type Denial, deny, FAILURE_RULE, type Verdict } from "../model/verdict.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";
import type { Operation, Store } from "../store/store.ts";
import { type Admission, admit, isKeyed, standing } from "./admit.ts";
import { denyFor } from "./deny_for.ts";
import { type HeldCalls, isPending } from "./held_calls.ts";
import type { Preparer } from "./prepare.ts";
import type { Reading } from "./read_runs.ts";
import { NO_RUNS } from "./run_facts.ts";

/** How many times in a row a call's policy or run may change under it before it is denied. */
const MAX_ATTEMPTS = 16;
/** The most tools that one request to the store checks, so that a long list delays nobody else. */
const TOOLS_PER_REQUEST = 256;
const PINS_PER_REQUEST = 1000;
const MAX_PROVEN = 100_000;

/** What all callers' views of one gate share. */
export interface GateParts {
  readonly store: Store;
  readonly preparer: Preparer;
  readonly held: HeldCalls;
  /**
   * The `HASH AGENT` pairs of credentials that passed their last check. Only those may make the gate evaluate rules.
   */
  readonly proven: Set<string>;
  /** Called with each new review once it is durable. The verdict waits for it, and it must not reject. */
  readonly onReview?: (review: Review) => void | Promise<void>;
  /** Closes what was opened beside the store. */
  readonly onClose?: () => void;
  /** Called with each verdict, and how long it took apart from any wait for a person. */
  onVerdict?: (verdict: Verdict, tookMs: number) => void;
}

/** Who is asking: an operator under some name, or whoever has a credential. */
export type Caller = { readonly actor: string } | Bearer;

/**
 * Everything that an agent can ask of the gate in this process. It has no way to run a control. A credential is checked
 * in the transaction of each request.
 */
export class AgentGate implements Admitter {
  readonly #parts: GateParts;
  readonly #caller: Caller;

  constructor(parts: GateParts, caller: Caller) {
    this.#parts = parts;
    this.#caller = caller;
  }

  async admit(call: Call, options?: HoldOptions): Promise<Verdict> {
    const startMs = performance.now();
    let judgedMs: number | undefined;
    let verdict: Verdict;
    try {
      verdict = options?.pending && isPending(options.pending)
        ? options.pending
        : await this.#judge(call, { dry: false, signal: options?.signal });
      judgedMs = performance.now();
      if (options?.waitSecs && isPending(verdict)) {
        const { waitSecs, endHold, signal = endHold, mayHold } = options;
        verdict = await this.#parts.held.hold(verdict, {
          call,
          signal,
          mayHold,
          deadlineMs: judgedMs + Math.min(waitSecs, MAX_WAIT_SECS) * 1000,
          gate: this,
          read: (operation) => this.#readFor(call.agentId, operation),
          judge: () => this.#judge(call, { dry: false, signal }),
        });
      }
    } catch (error) {
      verdict = denyFor(error);
    }
    this.#parts.onVerdict?.(verdict, (judgedMs ?? performance.now()) - startMs);
    return verdict;
  }

  /**
   * Returns the verdict that {@link admit} would return now. It spends nothing and records nothing. `readRun` replaces
   * reading the workflow log.
   */
  async check(call: Call, readRun?: RunReader): Promise<Verdict> {
    const verdict = await this.#judge(call, { dry: true, readRun }).catch(denyFor);
    return verdict.decision === "allow" ? { decision: "allow" } : deny(verdict.code, verdict.rule, verdict.reason);
  }

  /** Whether a call would go to a person now, or use up what one has approved. It records nothing. */
  async isReviewed(call: Call): Promise<boolean> {
    return (await this.#judge({ ...call, tracked: true }, { dry: true })).reviewId !== undefined;
  }

  reportOutcome(callId: string, outcome: Outcome): Promise<boolean> {
    return this.#parts.store.write(this.#actor, (ledger) => {
      const call = ledger.get("call", callId);
      this.#authorised(ledger, call?.agentId);
      if (call !== undefined) closeCall(ledger, call, outcome);
      return call !== undefined;
    }, { deferCommit: !isKeyed(callId) });
  }

  async standing(query: StandingQuery): Promise<Standing> {
    const { tools: asked = [], definitions } = query;
    if (asked.length <= TOOLS_PER_REQUEST) return await this.#standing(query);
    const tools: string[] = [];
    for (let start = 0, end = TOOLS_PER_REQUEST;; start = end, end += TOOLS_PER_REQUEST) {
      const isLast = end >= asked.length;
      const part = { tools: asked.slice(start, end), definitions: definitions?.slice(start, end) };
      const found = await this.#standing({ ...query, ...part, active: isLast && query.active });
      if (found.denial?.rule === FAILURE_RULE || found.denial?.rule === "gate:lease") return found;
      tools.push(...found.tools);
      if (isLast) return { ...found, tools };
    }
  }

  async #standing(query: StandingQuery): Promise<Standing> {
    const { agentId, active } = query;
    const { preparer } = this.#parts;
    try {
      if (!this.#isProven(agentId)) await (active ? this.#writeFor(agentId, nothing) : this.#readFor(agentId, nothing));
      let seen: Reading["seen"];
      for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const runs = await preparer.runs.read(agentId, { seen }) ?? NO_RUNS;
        const look = (ledger: Ledger): ReturnType<typeof standing> => standing(ledger, query, runs);
        const found = await (active ? this.#writeFor(agentId, look) : this.#readFor(agentId, look));
        if (!("ties" in found)) return found;
        preparer.runs.learn(agentId, found.ties);
        seen = found.seen;
      }
      throw keptChanging(agentId);
    } catch (error) {
      return { denial: denyFor(error), tools: [] };
    }
  }

  async pinTools(sighting: Sighting): Promise<void> {
    const caller = this.#caller;
    const { agentId, tools, isFirstPage, isLastPage } = sighting;
    // A long page is split into several requests. One that is over the limit stays whole, so that it is refused.
    const size = tools.length > MAX_PINNED_TOOLS ? tools.length : PINS_PER_REQUEST;
    for (let start = 0; start === 0 || start < tools.length; start += size) {
      const edges = { isFirstPage: isFirstPage && start === 0, isLastPage: isLastPage && start + size >= tools.length };
      await this.#parts.store.write(this.#actor, (ledger) => {
        if (!("actor" in caller)) authorisePins(ledger, caller, agentId);
        pinTools(ledger, { ...sighting, ...edges, tools: tools.slice(start, start + size) });
      }, { lane: this.#laneOf(agentId) });
    }
  }

  async registerChild(request: ChildRequest): Promise<boolean> {
    const caller = this.#caller;
    return await this.#parts.store.write(this.#actor, (ledger) => {
      if (!("actor" in caller)) authoriseChild(ledger, caller, request);
      return registerChild(ledger, request);
    });
  }

  /** Extends a supervised root and its descendants. */
  renew(rootId: string): Promise<void> {
    return this.#writeFor(rootId, (ledger) => renew(ledger, rootId));
  }

  /** Returns a denial if an agent may not move workflow runs now. Also returns the store's id. */
  checkMover(mover: Mover): Promise<{ denial: Denial | undefined; storeId: string }> {
    return this.#writeFor(mover.agentId, (ledger) => {
      return { denial: refuseMover(ledger, mover), storeId: ledger.gate.storeId };
    });
  }

  /**
   * Checks a run before a step is taken. For a step that needs approval, returns the verdict.
   * @throws {Failure} `log_corrupt` when the run disagrees with what the gate has seen of it.
   */
  async admitMove(request: MoveRequest): Promise<Verdict | undefined> {
    const admission = await this.#writeFor(request.agentId, (ledger) => admitMove(ledger, request));
    if (admission?.opened !== undefined) await this.#parts.onReview?.(admission.opened);
    return admission?.verdict;
  }

  /** Records a run's new head after an agent's move. */
  reportMove(agentId: string, report: RunReport): Promise<void> {
    return this.#writeFor(agentId, (ledger) => reportMove(ledger, report));
  }

  /**
   * Returns the agent of the caller's credential, or undefined for an operator.
   * @throws {Failure} `unauthorized`.
   */
  async credentialAgent(): Promise<string | undefined> {
    const caller = this.#caller;
    return "actor" in caller ? undefined : await this.#parts.store.read((ledger) => authorise(ledger, caller).agentId);
  }

  /**
   * Returns the root of that agent's lineage.
   * @throws {Failure} `unauthorized`.
   */
  async credentialRoot(): Promise<string | undefined> {
    const agentId = await this.credentialAgent();
    return agentId && await this.#parts.store.read((ledger) => lineageOf(ledger, agentId).at(-1)?.id);
  }

  async close(): Promise<void> {
    await this.#parts.store.close();
    this.#parts.onClose?.();
  }

  get #actor(): string {
    return "actor" in this.#caller ? this.#caller.actor : "";
  }

  #writeFor<T>(agentId: string, operation: Operation<T>): Promise<T> {
    return this.#parts.store.write(this.#actor, (ledger) => operation(this.#authorised(ledger, agentId)), {
      lane: this.#laneOf(agentId),
    });
  }

  #readFor<T>(agentId: string, operation: Operation<T>): Promise<T> {
    return this.#parts.store.read((ledger) => operation(this.#authorised(ledger, agentId)), {
      lane: this.#laneOf(agentId),
    });
  }

  /** Returns the queue lane for a request. One credential has one lane, however many agents it registers. */
  #laneOf(agentId: string): string {
    return "actor" in this.#caller ? agentId : this.#caller.secretHash;
  }

  #authorised(ledger: Ledger, agentId: string | undefined): Ledger {
    if ("actor" in this.#caller) return ledger;
    const { proven } = this.#parts;
    const key = `${this.#caller.secretHash} ${agentId}`;
    try {
      authorise(ledger, this.#caller, agentId);
    } catch (error) {
      proven.delete(key);
      throw error;
    }
    if (proven.size >= MAX_PROVEN) proven.clear();
    proven.add(key);
    return ledger;
  }

  #isProven(agentId: string): boolean {
    return "actor" in this.#caller || this.#parts.proven.has(`${this.#caller.secretHash} ${agentId}`);
  }

  async #judge(
    call: Call,
    { dry, signal, readRun }: { dry: boolean; signal?: AbortSignal; readRun?: RunReader },
  ): Promise<Verdict> {
    const { agentId } = call;
    const { preparer, onReview } = this.#parts;
    if (!isToken(agentId)) return deny("no_lease", "gate:lease", `an agent id must be ${TOKEN_GRAMMAR}`);
    // DeadBolt has this code for it.
    if (!isToolName(call.tool)) return deny("no_lease", "gate:tool_name", `a tool name must be ${TOOL_NAME_GRAMMAR}`);
    if (!this.#isProven(agentId)) await (dry ? this.#readFor(agentId, nothing) : this.#writeFor(agentId, nothing));
    const fingerprint = call.grant && fingerprintOf(envelopeOf(call));
    let seen: Reading["seen"];
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const reading = preparer.runs.read(agentId, { call, seen, readRun });
      const preparing = preparer.prepare(call, fingerprint, reading === undefined ? NO_RUNS : await reading);
      const prepared = preparing instanceof Promise ? await preparing : preparing;
      const judge = (ledger: Ledger): Admission => {
        if (signal?.aborted) throw new Failure("bad_request", "the caller withdrew the call");
        return admit(ledger, prepared, "actor" in this.#caller ? "operator" : "credential");
      };
      const admission = await (dry ? this.#readFor(agentId, judge) : this.#writeFor(agentId, judge));
      if (admission.verdict === undefined) {
        seen = admission.runs.seen;
        await preparer.learn(call, admission);
      } else {
        if (admission.opened !== undefined && !dry) await onReview?.(admission.opened);
        return admission.verdict;
      }
    }
    throw keptChanging(agentId);
  }
}

/** An empty operation, run only to check the caller's credential. */
function nothing(): void {}

function keptChanging(agentId: string): Failure {
  return new Failure("store_unavailable", `the policy or run of agent '${agentId}' kept changing; try again`);
}

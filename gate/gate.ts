import { Failure } from "../host/failure.ts";
import { type Admission, admit, isKeyed, standing } from "./admit.ts";
import type { Admitter, Call, ChildRequest, HoldOptions, Outcome, Sighting, Standing, StandingQuery } from "./call.ts";
import { closeCall } from "./controls/calls.ts";
import { authorise, authoriseChild, authorisePins, type Bearer } from "./controls/credentials.ts";
import { registerChild } from "./controls/leases.ts";
import { pinTools } from "./controls/pins.ts";
import { envelopeOf, fingerprintOf } from "./exact_action.ts";
import { holdCall, isPending } from "./hold_call.ts";
import { Preparer } from "./prepare.ts";
import { NO_RUNS } from "./run_facts.ts";
import type { GateSettings } from "./settings.ts";
import type { Reports } from "./store/backend.ts";
import type { Ledger } from "./store/ledger.ts";
import type { Review } from "./store/rows.ts";
import type { Operation, Store } from "./store/store.ts";
import { isToken, TOKEN_GRAMMAR } from "./token.ts";
import { deny, denyFor, type Verdict } from "./verdict.ts";

/** The longest that one request can be held for a person. */
export const MAX_WAIT_SECS = 3600;
/** How many times in a row a call's policy or run may change under it before it is denied. */
const MAX_ATTEMPTS = 16;

/** What all views of one gate share. */
export interface GateParts {
  readonly store: Store;
  readonly settings: GateSettings;
  readonly preparer: Preparer;
  /** How many calls are being held, by the root of their agent. */
  readonly held: Map<string, number>;
  /** Told of each new review once it is durable. The verdict waits for it, and it must not reject. */
  onReview?: (review: Review) => void | Promise<void>;
  /** Told of each verdict, and how long it took apart from any wait for a person. */
  onVerdict?: (verdict: Verdict, tookMs: number) => void;
  /** Lets go of what was opened beside the store. */
  onClose?: () => void;
}

/** Who is asking: an operator under some name, or whoever holds a credential. */
export type Caller = { readonly actor: string } | Bearer;

/** The gate in this process, as one caller sees it. */
export class Gate implements Admitter {
  readonly parts: GateParts;
  readonly #caller: Caller;

  constructor(parts: GateParts, caller: Caller) {
    this.parts = parts;
    this.#caller = caller;
  }

  /** A gate over a store, for an operator whom evidence calls `actor`. */
  static over(store: Store, settings: GateSettings, actor = "local"): Gate {
    return new Gate({ store, settings, preparer: new Preparer(), held: new Map() }, { actor });
  }

  /** The same gate, as another caller sees it. */
  as(caller: Caller): Gate {
    return new Gate(this.parts, caller);
  }

  /** Reads rows and evidence for an operator's report. */
  get reports(): Reports {
    this.#requireOperator();
    return this.parts.store.reports;
  }

  /** Runs an operator's control, such as `(ledger) => kill(ledger, id)`, and resolves once it is durable. */
  async control<T>(operation: Operation<T>): Promise<T> {
    return await this.parts.store.write(this.#requireOperator(), operation);
  }

  /** Runs an operator's operation on the current state, and drops what it changes. */
  async read<T>(operation: Operation<T>): Promise<T> {
    this.#requireOperator();
    return await this.parts.store.read(operation);
  }

  /** Runs an operation on behalf of an agent. A credential must reach that agent, within the same transaction. */
  writeFor<T>(agentId: string, operation: Operation<T>): Promise<T> {
    return this.parts.store.write(this.#actor, (ledger) => operation(this.#authorised(ledger, agentId)));
  }

  /** As {@link writeFor}, dropping what the operation changes. */
  readFor<T>(agentId: string, operation: Operation<T>): Promise<T> {
    return this.parts.store.read((ledger) => operation(this.#authorised(ledger, agentId)));
  }

  async admit(call: Call, options?: HoldOptions): Promise<Verdict> {
    const startMs = performance.now();
    let judgedMs: number | undefined;
    let verdict: Verdict;
    try {
      verdict = await this.#judge(call, { dry: false });
      judgedMs = performance.now();
      if (options?.waitSecs && isPending(verdict)) {
        const { waitSecs, signal } = options;
        const deadlineMs = judgedMs + Math.min(waitSecs, MAX_WAIT_SECS) * 1000;
        const judge = (): Promise<Verdict> => this.#judge(call, { dry: false, signal });
        verdict = await holdCall(this, verdict, { call, deadlineMs, signal, judge });
      }
    } catch (error) {
      verdict = denyFor(error);
    }
    this.parts.onVerdict?.(verdict, (judgedMs ?? performance.now()) - startMs);
    return verdict;
  }

  /** The verdict that {@link admit} would give now. It spends nothing and records nothing. */
  async check(call: Call): Promise<Verdict> {
    const verdict = await this.#judge(call, { dry: true }).catch(denyFor);
    return verdict.decision === "allow" ? { decision: "allow" } : deny(verdict.code, verdict.rule, verdict.reason);
  }

  reportOutcome(callId: string, outcome: Outcome): Promise<boolean> {
    return this.parts.store.write(this.#actor, (ledger) => {
      const call = ledger.get("call", callId);
      this.#authorised(ledger, call?.agentId);
      if (call !== undefined) closeCall(ledger, call, outcome);
      return call !== undefined;
    }, { ride: !isKeyed(callId) });
  }

  async standing(query: StandingQuery): Promise<Standing> {
    const { agentId, active } = query;
    const { preparer } = this.parts;
    try {
      for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const runs = await preparer.readRuns(agentId) ?? NO_RUNS;
        const look = (ledger: Ledger): ReturnType<typeof standing> => standing(ledger, query, runs);
        const found = await (active ? this.writeFor(agentId, look) : this.readFor(agentId, look));
        if (!Array.isArray(found)) return found;
        preparer.learnRuns(agentId, found);
      }
      throw keptChanging(agentId);
    } catch (error) {
      return { denial: denyFor(error), tools: [] };
    }
  }

  pinTools(sighting: Sighting): Promise<void> {
    const caller = this.#caller;
    return this.parts.store.write(this.#actor, (ledger) => {
      if (!("actor" in caller)) authorisePins(ledger, caller, sighting.agentId);
      pinTools(ledger, sighting);
    });
  }

  async registerChild(request: ChildRequest): Promise<boolean> {
    const caller = this.#caller;
    return await this.parts.store.write(this.#actor, (ledger) => {
      if (!("actor" in caller)) authoriseChild(ledger, caller, request);
      return registerChild(ledger, request);
    });
  }

  /**
   * The agent whose credential the caller holds; none for an operator.
   * @throws {Failure} `unauthorized`.
   */
  async holder(): Promise<string | undefined> {
    const caller = this.#caller;
    return "actor" in caller ? undefined : await this.parts.store.read((ledger) => authorise(ledger, caller).agentId);
  }

  async close(): Promise<void> {
    await this.parts.store.close();
    this.parts.onClose?.();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  get #actor(): string {
    return "actor" in this.#caller ? this.#caller.actor : "";
  }

  #requireOperator(): string {
    if ("actor" in this.#caller) return this.#caller.actor;
    throw new Failure("forbidden", "only an operator may do that, and a credential is not one");
  }

  #authorised(ledger: Ledger, agentId: string | undefined): Ledger {
    if (!("actor" in this.#caller)) authorise(ledger, this.#caller, agentId);
    return ledger;
  }

  async #judge(call: Call, { dry, signal }: { dry: boolean; signal?: AbortSignal }): Promise<Verdict> {
    const { agentId } = call;
    const { preparer, onReview } = this.parts;
    if (!isToken(agentId)) return deny("no_lease", "gate:lease", `an agent id must be ${TOKEN_GRAMMAR}`);
    // DeadBolt has this code for it.
    if (!isToken(call.tool)) return deny("no_lease", "gate:tool_name", `a tool name must be ${TOKEN_GRAMMAR}`);
    const fingerprint = call.grant && fingerprintOf(envelopeOf(call));
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const reading = preparer.readRuns(agentId);
      const prepared = preparer.prepare(call, fingerprint, reading === undefined ? NO_RUNS : await reading);
      const judge = (ledger: Ledger): Admission => {
        if (signal?.aborted) throw new Failure("bad_request", "the caller withdrew the call");
        return admit(ledger, prepared, "actor" in this.#caller ? "operator" : "credential");
      };
      const admission = await (dry ? this.readFor(agentId, judge) : this.writeFor(agentId, judge));
      if (admission.verdict === undefined) await preparer.learn(call, admission);
      else {
        if (admission.opened !== undefined && !dry) await onReview?.(admission.opened);
        return admission.verdict;
      }
    }
    throw keptChanging(agentId);
  }
}

function keptChanging(agentId: string): Failure {
  return new Failure("store_unavailable", `the policy or run of agent '${agentId}' kept changing; try again`);
}

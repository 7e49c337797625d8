// Checks each call that a run allowed against the rules of that run's state, as recorded in the signed log.
import { areNamesRelated, refuseUnvouched, type StateTerms, visitOf } from "../../gate/decide/state_rules.ts";
import type { JournaledCall } from "../../gate/evidence/journaled_calls.ts";
import type { GateEvent } from "../../gate/model/events.ts";
import { covers } from "../../gate/model/rule.ts";
import type { StateJudge, StateRules } from "../../gate/policy/state_rules.ts";
import type { Run } from "../../shuttle/model/run.ts";
import { stateTerms } from "../join/state_terms.ts";
import type { AuditCheck, CheckContext } from "./checks.ts";
import { allowedCall, asksAlways, type Consent, isPortable, lackOf, reviewingRules } from "./consent.ts";
import { count } from "./describe_audit.ts";

/** The calls of one tool that one agent was allowed at one record of a run. */
interface Use {
  /** The number of the first call's evidence record. */
  readonly seq: number;
  readonly agentId: string;
  /** The agent that has the pin or binding. A step signed by it or by a descendant cannot vouch for the call. */
  readonly holder: string;
  readonly tool: string;
  /** From the decisions: the digest of the state's rules, and the limits that the calls were counted against. */
  readonly rules: string | undefined;
  readonly counted: readonly string[];
  readonly consent: Consent;
  /** The rule that their review names, unless the policy has one of that id. */
  readonly askedBy: string | undefined;
  count: number;
}

/** A record of a run at which calls were allowed, in a state that has rules. */
interface Place {
  readonly run: string;
  readonly state: string;
  readonly terms: StateTerms;
  readonly uses: readonly Use[];
}

/** Checks calls against their states' rules. Its memory grows with the runs and the agents, not with the calls. */
export class StateRulesCheck implements AuditCheck {
  readonly #context: CheckContext;
  /** Keyed by the hash of the run's record, and then by the fields that make two calls equivalent. */
  readonly #uses = new Map<string, Map<string, Use>>();
  /** The places of each run, in order. */
  readonly #runs: Place[][] = [];
  readonly #places = new Map<string, Place>();
  readonly #read = new Map<string, { read: StateRules; judge?: StateJudge }>();
  /** The record number of the last call that was under a state's rules and had a journal entry. */
  #lastJournaled = 0;
  #evaluated = 0;

  constructor(context: CheckContext) {
    this.#context = context;
  }

  onEvent(event: GateEvent): void {
    const { seq, kind, payload } = event;
    if (kind !== "decision" || payload.outcome !== "allow") return;
    const { agent_id: agentId, tool, run_heads = [], runs } = payload;
    if (run_heads.length === 0) return;
    const { policy } = this.#context;
    const [consent, named] = [policy.consentOf(event), policy.reviewOf(event)?.rule];
    const isPolicys = named && policy.over(event).terms.some(({ rules }) => rules.some(({ id }) => id === named));
    const askedBy = isPolicys || run_heads.length > 1 ? undefined : named;
    const holder = policy.tieHolder(event) ?? agentId;
    for (const [at, head] of run_heads.entries()) {
      const [rules, counted = []] = [runs?.[at]?.rules, runs?.[at]?.counted?.rules];
      if (rules !== undefined && payload.journal !== undefined) this.#lastJournaled = seq;
      // A call that names no rules is a finding only if its state has some, so one example of such calls is enough.
      const key = rules === undefined ? "" : JSON.stringify([agentId, holder, tool, rules, counted, consent, askedBy]);
      const uses = this.#uses.getOrInsertComputed(head, () => new Map());
      uses.getOrInsertComputed(key, () => ({ seq, agentId, holder, tool, rules, counted, consent, askedBy, count: 0 }))
        .count++;
    }
  }

  onRun({ id, workflow, trail, damage }: Run): void {
    if (damage !== undefined || !workflow?.rules.size) return;
    const places: Place[] = [];
    for (const [position, { hash, state }] of trail.entries()) {
      const uses = this.#uses.get(hash);
      const terms = uses && stateTerms(workflow, trail.slice(0, position + 1));
      if (uses === undefined || terms === undefined) continue;
      const place = { run: id, state, terms, uses: [...uses.values()] };
      places.push(place);
      this.#places.set(hash, place);
    }
    if (places.length > 0) this.#runs.push(places);
  }

  async finish(): Promise<void> {
    if (this.#runs.length === 0) return;
    const { compileStateRules, readStateRules } = await import("../../gate/policy/state_rules.ts");
    for (const { terms: { digest, rules } } of this.#places.values()) {
      if (this.#read.has(digest)) continue;
      const judge = isPortable(JSON.stringify(rules)) ? await compileStateRules(rules) : undefined;
      this.#read.set(digest, { read: await readStateRules(rules, ["*"]), judge });
    }
    for (const places of this.#runs) this.#checkRun(places);
    if (this.#lastJournaled === 0) return;
    for await (const call of this.#context.journaledCalls(this.#lastJournaled)) this.#evaluate(call);
  }

  summary(): string | undefined {
    const calls = total([...this.#places.values()].flatMap(({ uses }) => uses));
    if (calls === 0) return undefined;
    return `rules:     ${
      count(calls, "call")
    } under a state's rules, ${this.#evaluated} evaluated again from the journal`;
  }

  #checkRun(places: readonly Place[]): void {
    const counts: { state: string; rule: string; visit: number; count: number }[] = [];
    for (const place of places) {
      const { run, state, terms, uses } = place;
      const { rules = [], needs = [] } = this.#read.get(terms.digest)?.read ?? {};
      const limits = rules.filter(({ id }) => needs.some((need) => need.id === id && need.limitsVisit));
      for (const use of uses) this.#checkUse(place, use);
      for (const rule of limits) {
        // Which calls had an effect is known only from the decisions.
        const counting = uses.filter(({ tool, counted }) =>
          counted.includes(rule.id) || (covers(rule, tool) && rule.effects === undefined)
        );
        if (counting.length === 0) continue;
        counts.push({ state, rule: rule.id, visit: visitOf(terms), count: total(counting) });
        const since = terms.restricted.findLast(({ by, enters }) =>
          enters && (by === null || counting.some((use) =>
            !this.#isInsider(by, use)
          ))
        )?.position ?? 0;
        const made = total(
          counts.filter((each) => each.state === state && each.rule === rule.id && each.visit >= since),
        );
        if (made <= (rule.limit?.calls ?? 0)) continue;
        this.#context.onFinding(
          `run '${run}' allowed more calls than the ${rule.limit?.calls} of rule '${rule.id}' in one visit to state ` +
            `'${state}', at or after record ${counting[0]?.seq}`,
        );
      }
    }
  }

  #checkUse({ run, state, terms }: Place, use: Use): void {
    const report = (what: string): void =>
      this.#context.onFinding(`record ${use.seq} allows '${use.tool}', but ${what}`);
    if (use.rules !== terms.digest) return report(`not by the rules of state '${state}' of run '${run}'`);
    const { rules = [], needs = [], mistakes = [] } = this.#read.get(terms.digest)?.read ?? {};
    if (mistakes.length > 0) return report(`the rules of state '${state}' of run '${run}' are invalid`);
    const covering = needs.filter(({ id }) => rules.some((rule) => rule.id === id && covers(rule, use.tool)));
    const said = { reads: covering.flatMap(({ fields }) => fields), visitLimits: use.counted };
    const denial = refuseUnvouched({ run, terms, said, isInsider: (signer) => this.#isInsider(signer, use) });
    if (denial !== undefined) report(denial.reason);
    for (const rule of reviewingRules(rules, use.tool)) {
      const lack = (asksAlways(rule) || rule.id === use.askedBy) && lackOf(use.consent, rule);
      if (lack) report(`rule '${rule.id}' of state '${state}' of run '${run}' needs ${lack}`);
    }
  }

  /** Evaluates the rules again on an allowed call, if its journal entry is complete. */
  #evaluate(journaled: JournaledCall): void {
    const [call, { event }] = [allowedCall(journaled), journaled];
    if (call === undefined) return;
    const { seq, payload: { tool, run_heads = [] } } = event;
    for (const { run, state, terms } of run_heads.flatMap((head) => this.#places.get(head) ?? [])) {
      const { judge, read } = this.#read.get(terms.digest) ?? {};
      if (judge === undefined) continue;
      this.#evaluated++;
      const { denial, reviews } = judge(call, terms.fields);
      const report = (what: string): void => this.#context.onFinding(`record ${seq} allows '${tool}' with ${what}`);
      const place = `of state '${state}' of run '${run}'`;
      if (denial !== undefined) report(`arguments that break rule '${denial.rule}' ${place}`);
      for (const asking of reviews) {
        const isChecked = read?.rules.some((rule) => rule.id === asking.rule && asksAlways(rule));
        const lack = !isChecked && lackOf(this.#context.policy.consentOf(event), asking);
        if (lack) report(`arguments for which rule '${asking.rule}' ${place} needs ${lack}`);
      }
    }
  }

  #isInsider(signer: string, { agentId, holder, seq }: Use): boolean {
    const { policy } = this.#context;
    return areNamesRelated(signer, agentId) || policy.lineage(agentId, seq).includes(signer) ||
      policy.lineage(signer, seq).includes(holder);
  }
}

function total(counts: readonly { count: number }[]): number {
  return counts.reduce((sum, each) => sum + each.count, 0);
}

// The one function that decides a call. It does no I/O: facts in, verdict and changes out.
import { type Guarded, refuseGuarded } from "../model/guarded.ts";
import { endOf, isValidLineage, type Moment, nextExpiry } from "../model/lease.ts";
import { add, exceeds, formatMoney, type Money, toMoney, ZERO } from "../model/money.ts";
import type { Approvers } from "../model/quorum.ts";
import type { Lease, Review, Row } from "../model/rows.ts";
import type { RuleFacts } from "../model/rule.ts";
import { type Delegate, type Denial, deny } from "../model/verdict.ts";
import { type BoundRun, refuseByRun } from "./bound_run.ts";
import { findPermission, type ReviewTerms, type UsedApproval } from "./permission.ts";
import { refuseDestinations, refuseTool } from "./permits.ts";
import { countCall, rateId } from "./rate.ts";
import { refuseOverLimit } from "./state_rules.ts";

/** The rule of a denial by a spend cap that has been reached. */
export const CAP_RULE = "gate:spend_cap";

/** The call to decide. */
export interface DecisionRequest {
  readonly agentId: string;
  readonly tool: string;
  /** Every destination of the call; empty when it names none. */
  readonly dests: readonly string[];
  readonly mcp: boolean;
  /** Set for an exact action. */
  readonly fingerprint?: string;
  readonly guarded?: Guarded;
  /** Spend reported with the call, when the caller has a credential and is not an operator. */
  readonly claimed?: Money;
  /** Whether the caller reports spend with the call. */
  readonly isPriced?: boolean;
  /** Whether the call has the effect `discard`. */
  readonly discards?: boolean;
  readonly delegates?: readonly Delegate[];
}

/** What is known about an agent, whatever it asks for. */
export interface AgentFacts {
  readonly moment: Moment;
  readonly halted: boolean;
  /** The agent's lease and its ancestors, nearest first. Empty when it has none. */
  readonly lineage: readonly Lease[];
  /** The runs that those leases are bound to, and those that the call names. */
  readonly runs: readonly BoundRun[];
}

/** What is known about one call. */
export interface Facts extends AgentFacts {
  /** The result of each lease's rules, in the order of `lineage`; then that of the rules of each run's state. */
  readonly rules: readonly (RuleFacts | undefined)[];
  /** The stored counts of the `limit` rules in `rules`, by row id. */
  readonly rates: ReadonlyMap<string, Row<"rate">>;
  /** The grant under the exact action's nonce. */
  readonly grant: Row<"grant"> | undefined;
  /** Why the MCP server's definition of the tool is withheld, if it is. */
  readonly unpinned?: Denial;
  /**
   * Finds the live review of this exact call. It hashes the arguments, so it is called only when a person is needed.
   */
  readonly review: () => Review | undefined;
  /** Reads the approvers' keys. Called only when a person is needed. */
  readonly approvers: () => Approvers;
  /** Whether the policy or the call's effects differ from those that an approval of repeats was given for. */
  readonly hasChangedSince: (review: Review) => boolean;
}

/** A verdict, with the changes to the store that it requires. */
export interface Decision {
  /** Absent for an allow. */
  denial?: Denial;
  /** Leases that changed, whatever the verdict: those that were renewed, lapsed, or were paused by a cap. */
  leases: Map<string, Lease>;
  /** Set when a person could approve this exact call. */
  asksReview?: ReviewTerms;
  /** A review of this call that no longer counts. */
  voids?: Review;
  /** What an allow uses up. */
  uses?: { cost: Money; rates: { row: Row<"rate">; perSecs: number }[] } & UsedApproval;
}

/** Allows or denies a call. The first check that fails decides. */
export function decide(facts: Facts, request: DecisionRequest): Decision {
  const decision: Decision = { leases: new Map() };
  const [own, ...ancestors] = facts.lineage;
  const { tool, dests, fingerprint } = request;
  const refuseLists = (lease: Lease): Denial | undefined =>
    refuseTool(lease, tool) ?? refuseDestinations(lease, tool, dests) ??
      (fingerprint === undefined ? refuseInexact(lease, tool) : undefined);
  if (own === undefined) return { ...decision, denial: noLease(request.agentId) };

  decision.denial = refuseLineage(facts, decision) ?? refuseUnlisted(facts.lineage, request.mcp) ??
    renewLease(own, facts.moment, decision) ?? refuseHalted(facts) ??
    firstOf(ancestors, refuseLists) ?? refusePausedOrCapped(own) ?? refuseLists(own) ??
    refuseByRuns(facts, tool) ?? facts.unpinned ?? refuseGuarded(request.guarded) ??
    firstOf(facts.rules, refuseByRule) ?? firstOf(facts.runs, refuseOverVisitLimit) ?? reserve(facts, decision) ??
    refuseClaim(facts, request, decision) ??
    usePermission(facts, request, decision);
  if (decision.denial !== undefined) decision.uses = undefined;
  const capped = decision.denial?.rule === CAP_RULE ? ancestors.find(isAtCap) ?? own : undefined;
  if (capped?.state === "active") change(decision, capped, { state: "paused", updatedAt: facts.moment.now });
  return decision;
}

/**
 * Decides whether an agent may do anything at all, as {@link decide} would. With `active`, it also renews the lease.
 */
export function decideStanding(
  facts: AgentFacts,
  agent: { agentId: string; active: boolean; mcp?: boolean },
): Decision {
  const decision: Decision = { leases: new Map() };
  const [own] = facts.lineage;
  decision.denial = own === undefined ? noLease(agent.agentId) : refuseLineage(facts, decision) ??
    (agent.active ? renewLease(own, facts.moment, decision) : undefined) ?? refuseHalted(facts) ??
    refusePausedOrCapped(own) ??
    (agent.mcp ? refuseUnlisted(facts.lineage, true) ?? refuseByRuns(facts) : undefined);
  // Report a halt before a pause, and a pause before a cap, because callers cancel running work by that code.
  const { denial } = decision;
  if (denial?.code === "paused" || denial?.code === "spend_cap") {
    const isPaused = facts.lineage.some(({ state }) => state === "paused");
    decision.denial = refuseHalted(facts) ?? (isPaused ? { ...denial, rule: "gate:pause" } : denial);
  }
  return decision;
}

/** Returns the denial if an agent lacks a tool, whatever the arguments and whether or not it is paused. */
export function refuseMissingTool(
  facts: AgentFacts,
  request: Pick<DecisionRequest, "tool" | "mcp">,
): Denial | undefined {
  return refuseUnlisted(facts.lineage, request.mcp) ??
    firstOf(facts.lineage, (lease) => refuseTool(lease, request.tool)) ?? refuseByRuns(facts, request.tool);
}

function refuseByRuns({ runs }: AgentFacts, tool?: string): Denial | undefined {
  return runs.length === 0 ? undefined : firstOf(runs, (run) => refuseByRun(run, tool));
}

function refuseOverVisitLimit({ ruled, known }: BoundRun): Denial | undefined {
  return ruled && refuseOverLimit(ruled, known.calls);
}

function firstOf<T>(items: readonly T[], refuse: (item: T) => Denial | undefined): Denial | undefined {
  for (const item of items) {
    const denial = refuse(item);
    if (denial !== undefined) return denial;
  }
  return undefined;
}

function change(decision: Decision, lease: Lease, fields: Partial<Lease>): void {
  decision.leases.set(lease.id, { ...(decision.leases.get(lease.id) ?? lease), ...fields });
}

function noLease(agentId: string): Denial {
  return deny("no_lease", "gate:lease", `there is no agent '${agentId}'; an operator must create it`);
}

const ENDINGS = { killed: "was killed", deadline_exceeded: "is past its deadline", lease_expired: "has expired" };

function refuseLineage({ lineage, moment }: AgentFacts, decision: Decision): Denial | undefined {
  return firstOf(lineage, (lease) => {
    const end = endOf(lease, moment.now);
    if (end !== undefined) {
      if (end !== "killed" && lease.lapsed !== end) change(decision, lease, { lapsed: end });
      return deny(end, "gate:lease", `agent '${lease.id}' ${ENDINGS[end]}`);
    }
    if (lease !== lineage[0]) return refusePausedOrCapped(lease);
    if (isValidLineage(lineage)) return undefined;
    return deny("store_unavailable", "gate:lineage", `the stored lineage of agent '${lease.id}' is broken`);
  });
}

/** Denies an agent with no tools list in its lineage. An MCP call needs the agent's own list, as in DeadBolt. */
function refuseUnlisted(lineage: readonly Lease[], mcp: boolean): Denial | undefined {
  const [own] = lineage;
  if (mcp ? own?.tools : lineage.some((lease) => lease.tools ?? lease.defaultTools)) return undefined;
  const advice = `an operator must run \`heddle gate policy --agent ${own?.id} --tools ...\``;
  return deny("policy_required", "gate:tools", `agent '${own?.id}' has no tools list; ${advice}`);
}

/** Renews a live agent's own lease for its activity, even when the call is then denied. */
function renewLease(own: Lease, moment: Moment, decision: Decision): undefined {
  const expiresAt = own.supervisionRoot === undefined ? nextExpiry(own, moment) : own.expiresAt;
  if (expiresAt !== own.expiresAt) change(decision, own, { expiresAt });
}

/** Returns the denial if the gate is halted. */
export function refuseHalted({ halted }: Pick<AgentFacts, "halted">): Denial | undefined {
  return halted ? deny("paused", "gate:halt", "an operator has halted every agent") : undefined;
}

/** Whether a lease's subtree has spent all that it may. */
export function isAtCap({ spendCap, subtreeSpent }: Lease): boolean {
  return spendCap !== undefined && !exceeds(spendCap, subtreeSpent);
}

function refusePausedOrCapped(lease: Lease): Denial | undefined {
  if (isAtCap(lease)) return deny("spend_cap", CAP_RULE, `agent '${lease.id}' has reached its spend cap`);
  return refusePaused(lease);
}

/** Returns the denial if this lease itself is paused. */
export function refusePaused({ id, state }: Lease): Denial | undefined {
  return state === "paused" ? deny("paused", "gate:pause", `agent '${id}' is paused`) : undefined;
}

function refuseInexact(lease: Lease, tool: string): Denial | undefined {
  if (!lease.exactTools.includes(tool)) return undefined;
  return deny("needs_human", "gate:exact", `agent '${lease.id}' may use '${tool}' only for an approved exact action`);
}

function refuseByRule(rules: RuleFacts | undefined): Denial | undefined {
  const denial = rules?.denial;
  return denial && deny(denial.code, denial.rule, denial.reason ?? `rule '${denial.rule}' does not allow this call`);
}

/** Checks the call's cost against every spend cap in the lineage, and counts the call against every rate limit. */
function reserve({ lineage, rules, rates, moment }: Facts, decision: Decision): Denial | undefined {
  const uses: Decision["uses"] = decision.uses = { cost: ZERO, rates: [] };
  let costRule: RuleFacts["costs"][number] | undefined;
  for (const [level, result] of rules.entries()) {
    if (result === undefined) continue;
    const { costs, limits, counter } = result;
    const agentId = counter?.agentId ?? lineage[level]?.id ?? "";
    // If several leases price the call, they describe the same cost, so only the highest counts.
    const cost = costs.reduce((sum, { usd }) => add(sum, toMoney(usd)), ZERO);
    if (exceeds(cost, uses.cost)) [uses.cost, costRule] = [cost, costs.find(({ usd }) => usd > 0)];
    for (const limit of limits) {
      const id = rateId(agentId, limit.rule, counter?.scope);
      const counted = countCall(rates.get(id) ?? { id, calls: [] }, limit, moment.nowMs);
      const reason = limit.reason ?? `agent '${agentId}' may make ${limit.calls} such calls in ${limit.perSecs} s`;
      if (counted === undefined) return deny("rate_limited", limit.rule, reason);
      uses.rates.push({ row: counted, perSecs: limit.perSecs });
    }
  }
  return costRule && refuseOverspend(lineage, uses.cost, costRule);
}

/**
 * Denies a call whose spend, as reported with a credential, would exceed a cap in a lineage where an ancestor has one.
 * Reported spend may normally exceed a cap, but here one unverified report could pause the agent's ancestors.
 */
function refuseClaim({ lineage }: Facts, { claimed }: DecisionRequest, { uses }: Decision): Denial | undefined {
  if (claimed === undefined || uses?.cost !== ZERO) return undefined;
  const isShared = lineage.slice(1).some(({ spendCap }) => spendCap !== undefined);
  return isShared ? refuseOverspend(lineage, claimed, { rule: "gate:spend_usd" }) : undefined;
}

function refuseOverspend(
  lineage: readonly Lease[],
  amount: Money,
  by: { rule: string; reason?: string },
): Denial | undefined {
  const over = lineage.find((lease) => lease.spendCap && exceeds(add(lease.subtreeSpent, amount), lease.spendCap));
  if (over === undefined) return undefined;
  const reason = `the call would pass the spend cap of agent '${over.id}', ${formatMoney(over.spendCap ?? ZERO)} USD`;
  return deny("spend_cap", by.rule, by.reason ?? reason);
}

/** Finds the approval that a call needs, if it needs one, and adds it to what the decision uses up. */
function usePermission(facts: Facts, request: DecisionRequest, decision: Decision): Denial | undefined {
  const [own] = facts.lineage;
  if (own === undefined || decision.uses === undefined) return noLease(request.agentId);
  const { uses, denial, asks, voids } = findPermission(facts, request, own);
  Object.assign(decision.uses, uses);
  if (uses?.oneShot !== undefined) change(decision, own, uses.oneShot);
  decision.asksReview = asks;
  decision.voids = voids;
  return denial;
}

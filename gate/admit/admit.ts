// Admits a call inside a transaction: gathers the facts, calls decide(), and writes the changes and their evidence.
import { Failure } from "../../host/failure.ts";
import { sha256Hex } from "../../seal/sha256.ts";
import { approversOf, markSignatureNeeded } from "../controls/approvers.ts";
import { countVisits } from "../controls/bindings.ts";
import { displaceCall } from "../controls/calls.ts";
import { journalCall } from "../controls/journal_call.ts";
import { refuseUnpinned } from "../controls/pins.ts";
import { dropReview, findReview, hasChangedSince, lapseReview, openReview } from "../controls/reviews.ts";
import { charge, chargeReported } from "../controls/spend.ts";
import { BINDING_RULE } from "../decide/bound_run.ts";
import {
  type AgentFacts,
  decide,
  decideStanding,
  type Decision,
  type Facts,
  refuseMissingTool,
} from "../decide/decide.ts";
import { followClockBack, rateId } from "../decide/rate.ts";
import { type Call, destinationsOf, type Standing, type StandingQuery } from "../model/call.ts";
import { isHost, NOT_A_HOST } from "../model/destination.ts";
import { endOf, shortestIdleSecs } from "../model/lease.ts";
import { formatMoney, toMoney, ZERO } from "../model/money.ts";
import { grantId, type Lease, type Review, type Row } from "../model/rows.ts";
import type { RuleFacts } from "../model/rule.ts";
import { isToolName } from "../model/tool_name.ts";
import type { Denial, Verdict } from "../model/verdict.ts";
import { hasLapsed } from "../store/has_lapsed.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";
import type { ReadRuns } from "./read_runs.ts";
import { boundRuns, headsOf, noteRuns, type RunEvidence, type WantedRuns, wantedRuns } from "./run_facts.ts";

/** A call, with the facts about it that needed I/O and so were worked out before the lock was taken. */
export interface Prepared {
  readonly call: Call;
  readonly fingerprint: string | undefined;
  /** The result of each set of rules for the call, by the id of its `rules` row. */
  readonly rules: ReadonlyMap<string, RuleFacts>;
  readonly runs: ReadRuns;
}

/** The rules to evaluate and the runs to read before a request can be retried. Nothing has been changed. */
export interface Missing {
  readonly rules: readonly Row<"rules">[];
  readonly runs: WantedRuns;
}

/** A verdict and any review that it opened; or what is missing. */
export type Admission = { verdict: Verdict; opened?: Review } | { verdict?: undefined } & Missing;

/** Decides a call inside a transaction, for an operator or for a caller with a credential. */
export function admit(ledger: Ledger, prepared: Prepared, asker: "operator" | "credential"): Admission {
  const { call, fingerprint } = prepared;
  const lineage = lineageOf(ledger, call.agentId);
  const agent = agentFacts(ledger, lineage, prepared.runs);
  if (agent === undefined || lineage.some(({ rulesId }) => rulesId !== undefined && !prepared.rules.has(rulesId))) {
    const rules = lineage.flatMap(({ rulesId }) => rulesId === undefined ? [] : rulesRow(ledger, rulesId));
    return { rules, runs: wantedRuns(ledger, lineage, prepared.runs) };
  }
  const { agentId, tool, guarded, spendUsd } = call;
  const claimed = spendUsd === undefined || asker === "operator" ? undefined : toMoney(spendUsd);
  const limits = { isPriced: !!spendUsd, discards: call.effects?.some(({ name }) => name === "discard") };
  const request = {
    agentId,
    tool,
    dests: destinationsOf(call),
    mcp: !!call.mcp,
    fingerprint,
    guarded,
    claimed,
    delegates: asker === "operator" ? call.delegates : undefined,
    ...limits,
  };
  const decision = decide(callFacts(ledger, agent, prepared), request);
  for (const lease of decision.leases.values()) ledger.put("lease", lease);
  if (decision.voids !== undefined) lapseReview(ledger, decision.voids);
  const runs = noteRuns(ledger, agent.runs, decision.denial === undefined);
  if (decision.denial === undefined) {
    return { verdict: commitAllow(ledger, prepared, { uses: decision.uses, runs }) };
  }

  const opened = decision.asksReview && call.tracked
    ? openReview(ledger, call, decision.denial, { ...decision.asksReview, runHeads: headsOf(agent.runs) })
    : undefined;
  const denial = opened?.denial ?? decision.denial;
  return {
    verdict: markSignatureNeeded(ledger, { ...denial, evidenceId: recordDenial(ledger, call, { denial, runs }) }),
    opened: opened?.review,
  };
}

/** Returns an agent's status, inside a transaction; or else the runs that must be read first. */
export function standing(ledger: Ledger, query: StandingQuery, runs: ReadRuns): Standing | WantedRuns {
  const { agentId, tools = [], definitions, mcp = false, active = false } = query;
  const lineage = lineageOf(ledger, agentId);
  const facts = agentFacts(ledger, lineage, runs);
  if (facts === undefined) return wantedRuns(ledger, lineage, runs);
  noteRuns(ledger, facts.runs);
  const { denial, leases } = decideStanding(facts, { agentId, active, mcp });
  for (const lease of leases.values()) ledger.put("lease", lease);
  if (facts.lineage.some((lease) => endOf(lease, ledger.now))) return { denial, tools: [] };
  const project = facts.lineage.find((lease) => lease.project)?.project;
  const hasTool = (tool: string, index: number): boolean => {
    const definition = definitions?.[index];
    return isToolName(tool) && refuseMissingTool(facts, { tool, mcp }) === undefined &&
      (definition === undefined || refuseUnpinned(ledger, { agentId, tool }, definition) === undefined);
  };
  return {
    denial,
    tools: tools.filter(hasTool),
    ...project !== undefined && { project },
    ...query.idle && { idleSecs: shortestIdleSecs(facts.lineage, ledger) },
  };
}

/** Derives the id of a tracked call from its caller's `key`, so that another process can report its outcome. */
export function callIdFor(agentId: string, key: string): string {
  return `k${sha256Hex(`${agentId} ${key}`).slice(0, 32)}`;
}

/** Whether an id is from {@link callIdFor}. The process that reports such a call's outcome waits for the commit. */
export function isKeyed(callId: string): boolean {
  return callId.startsWith("k");
}

function agentFacts(ledger: Ledger, lineage: readonly Lease[], read: ReadRuns): AgentFacts | undefined {
  const runs = boundRuns(ledger, lineage, read);
  return runs && { moment: ledger, halted: ledger.gate.halted, lineage, runs };
}

function rulesRow(ledger: Ledger, rulesId: string): Row<"rules"> {
  const row = ledger.get("rules", rulesId);
  if (row === undefined) {
    throw new Failure("store_unavailable", `the rules ${rulesId} are missing; apply the policy file again`);
  }
  return row;
}

function callFacts(ledger: Ledger, { moment, halted, lineage, runs }: AgentFacts, prepared: Prepared): Facts {
  const { call } = prepared;
  const rates = new Map<string, Row<"rate">>();
  const rules = lineage.map(({ rulesId }) => rulesId === undefined ? undefined : prepared.rules.get(rulesId));
  for (const { ruled } of runs) if (ruled !== undefined) rules.push(ruled.said);
  rules.forEach((said, level) => {
    for (const { rule, perSecs } of said?.limits ?? []) {
      const stored = ledger.get(
        "rate",
        rateId(said?.counter?.agentId ?? lineage[level]?.id ?? "", rule, said?.counter?.scope),
      );
      if (stored === undefined) continue;
      const rate = followClockBack(stored, perSecs, ledger.nowMs);
      if (rate !== stored) ledger.put("rate", rate);
      rates.set(rate.id, rate);
    }
  });
  const presented = call.grant && ledger.get("grant", grantId(call.agentId, call.grant.nonce));
  const grant = presented && !hasLapsed(ledger, "grant", presented) ? presented : undefined;
  const unpinned = call.definition && refuseUnpinned(ledger, call, call.definition);
  return {
    ...{ moment, halted, lineage, runs, rules, rates, grant, unpinned },
    review: () => findReview(ledger, call),
    approvers: () => approversOf(ledger),
    hasChangedSince: (review) => hasChangedSince(ledger, review, call, headsOf(runs)),
  };
}

function commitAllow(
  ledger: Ledger,
  { call }: Prepared,
  { uses, runs }: Pick<Decision, "uses"> & { runs?: RunEvidence },
): Verdict {
  const { agentId: agent_id, tool } = call;
  const { cost = ZERO, rates = [], grant, review, approvedBy, delegated } = uses ?? {};
  for (const { row } of rates) ledger.put("rate", row);
  countVisits(ledger, runs?.runs);
  if (cost !== ZERO) charge(ledger, agent_id, cost);
  if (review !== undefined && review.lastsUnder === undefined) dropReview(ledger, review);
  if (grant !== undefined && call.grant !== undefined) {
    ledger.put("grant", { ...grant, usedAt: ledger.now });
    ledger.record("action_consume", { agent_id, tool, nonce: call.grant.nonce, fingerprint: grant.fingerprint });
  }
  if (isDeadboltCall(call)) recordAttempt(ledger, call);
  const { callId, displacedTo } = claimCallId(ledger, call, ledger.head.seq + 1);
  const reviewId = review?.state === "approved" ? review.id : undefined;
  const { cid } = ledger.record("decision", {
    agent_id,
    approved_by: approvedBy,
    call_id: callId,
    code: "ok",
    cost_usd: cost === ZERO ? undefined : formatMoney(cost),
    delegated: delegated?.to,
    dest: recordedDestination(call),
    displaced_to: displacedTo,
    journal: journalCall(ledger, call, reviewId && review?.salt),
    limits: rates.length > 0 ? rates.map(({ row, perSecs }) => ({ id: row.id, per_secs: perSecs })) : undefined,
    outcome: "allow",
    review_id: reviewId,
    rule: delegated?.rule,
    run_heads: runs?.run_heads,
    runs: runs?.runs,
    tool,
  });
  if (callId !== undefined) ledger.put("call", { id: callId, agentId: agent_id, tool, admittedAt: ledger.now });
  if (cost === ZERO && call.spendUsd !== undefined) chargeReported(ledger, agent_id, toMoney(call.spendUsd));
  return { decision: "allow", evidenceId: cid, callId, reviewId, ...delegated && { delegated } };
}

/**
 * Assigns the id of a tracked call whose decision will be record `seq`. An earlier call with the same key is moved to
 * the id `displacedTo`.
 */
function claimCallId(ledger: Ledger, call: Call, seq: number): { callId?: string; displacedTo?: string } {
  if (!call.tracked) return {};
  const freshId = `c${seq}`;
  if (call.key === undefined) return { callId: freshId };
  const callId = callIdFor(call.agentId, call.key);
  return { callId, displacedTo: displaceCall(ledger, callId, freshId) };
}

function recordDenial(
  ledger: Ledger,
  call: Call,
  { denial, runs }: { denial: Denial; runs?: RunEvidence },
): string {
  const { code, rule, reason, reviewId, reviewState } = denial;
  const { agentId: agent_id, tool } = call;
  if (code === "purpose_exceeded") {
    const attemptCid = recordAttempt(ledger, call);
    const clipCid = ledger.get("lease", agent_id)?.clips.find((clip) => clip.tool === tool)?.cid;
    const premises = clipCid === undefined ? [attemptCid] : [clipCid, attemptCid];
    ledger.record("purpose_exceeded", { agent_id, tool, breaker: code }, premises);
  } else if (isDeadboltCall(call)) recordAttempt(ledger, call);
  const dest = recordedDestination(call);
  const payload = {
    agent_id,
    tool,
    dest,
    journal: journalCall(ledger, call),
    outcome: "deny" as const,
    code,
    rule,
    review_id: reviewId,
    review_state: reviewState === "denied" ? reviewState : undefined,
    run_heads: runs?.run_heads,
    runs: runs?.runs,
  };
  const isPlain = rule.startsWith("gate:") && rule !== BINDING_RULE;
  return ledger.record("decision", isPlain ? payload : { ...payload, reason }).cid;
}

/**
 * Whether a call came through an entry point that DeadBolt also has. DeadBolt's readers expect a `tool_attempt` before
 * each decision.
 */
function isDeadboltCall({ tracked, mcp }: Call): boolean {
  return !tracked || !!mcp;
}

function recordAttempt(ledger: Ledger, { agentId, tool }: Call): string {
  return ledger.record("tool_attempt", { agent_id: agentId, tool }).cid;
}

const MAX_RECORDED_DESTINATIONS = 16;

/**
 * Returns a call's destinations for evidence. Only hosts are recorded: anything else may be a URL that contains a
 * secret.
 */
function recordedDestination(call: Call): string | undefined {
  if (call.dest === undefined) return undefined;
  const dests = destinationsOf(call).slice(0, MAX_RECORDED_DESTINATIONS);
  return dests.map((dest) => isHost(dest) ? dest : NOT_A_HOST).join(",") || undefined;
}

// Tries a policy file on the calls in the journal. Each call goes to two gates in memory, one with the policy in force
// and one with the file applied, so that any difference is caused by the file and not by a kill, an answer or the
// clock.
import { completeEffects } from "../admit/complete_effects.ts";
import { Gate } from "../admit/gate.ts";
import { toolUse } from "../effects/tool_use.ts";
import type { Call } from "../model/call.ts";
import { effectNames } from "../model/effect.ts";
import type { GateEvent } from "../model/events.ts";
import { isWhole, type JournalEntry, MAX_NOTES } from "../model/journal.ts";
import { blankLease } from "../model/lease.ts";
import { ZERO } from "../model/money.ts";
import { timeOf } from "../model/record.ts";
import { type Lease, NEVER, POLICY_ROW } from "../model/rows.ts";
import { covers, readsEffects, type Rule } from "../model/rule.ts";
import type { Verdict } from "../model/verdict.ts";
import { applyPolicy } from "../policy/apply_policy.ts";
import type { ParsedPolicy } from "../policy/parse_policy.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";
import { MemoryBackend } from "../store/memory_backend.ts";
import { Store } from "../store/store.ts";
import { journaledCalls } from "./journaled_calls.ts";
import { lastSeqBefore } from "./windows.ts";

/** The most calls that are listed for one change. The rest are counted. */
const MAX_LISTED = 100;
/** Denials that no policy file can change. */
const STOPPED = /^gate:(guard|lease|lineage|halt|pause|clip|pin|tool_name)/;
/** Denials that depend on the state that a run was in. */
const OF_A_RUN = /^gate:(binding|run|state_rules|vouch)$/;

/** A verdict in a word. `review` is a call that is held for a person. */
export type Ruling = "allow" | "review" | "deny";

/** The calls whose verdict one rule would change in one way. */
export interface Change {
  /** The rule that would now decide or, for calls that would be allowed, the one that no longer does. */
  rule: string;
  from: Ruling;
  to: Ruling;
  count: number;
  calls: { seq: number; ts: number; agent_id: string; tool: string; args?: JournalEntry["args"] }[];
}

/** What a replay found. */
export interface Replay {
  judged: number;
  /** The most frequent first. */
  changes: Change[];
  unjudged: { masked_or_cut: number; no_entry: number; governed_by_run: number; stopped: number };
}

/** Replays the calls since a time, in order and each at its own time, so that rate limits and budgets count too. */
export async function replayJournal(gate: Gate, policy: ParsedPolicy, sinceTs: number): Promise<Replay> {
  const { now, headSeq } = await gate.read(({ now, head }) => ({ now, headSeq: head.seq }));
  let nowMs = sinceTs * 1000;
  await using before = await copyOfPolicy(gate, () => nowMs);
  await using after = await copyOfPolicy(gate, () => nowMs, policy);
  const unjudged = { masked_or_cut: 0, no_entry: 0, governed_by_run: 0, stopped: 0 };
  const changes = new Map<string, Change>();
  const reviews = new Set<string>();
  let judged = 0;
  const afterSeq = await lastSeqBefore(gate.reports, sinceTs, headSeq);
  for await (const { event, entry } of journaledCalls(gate.reports, { afterSeq, throughSeq: headSeq })) {
    const { agent_id, tool, rule = "", review_id, outcome, run_heads } = event.payload;
    // A held call is decided again once it is answered, and is still one call.
    const isRepeat = review_id !== undefined && reviews.has(review_id);
    if (review_id !== undefined) reviews[outcome === "allow" ? "delete" : "add"](review_id);
    if (isRepeat) continue;
    nowMs = Math.min(timeOf(event), now) * 1000;
    const result = entry === undefined
      ? "no_entry"
      : STOPPED.test(rule)
      ? "stopped"
      : run_heads
      ? "governed_by_run"
      : await judge([before, after], event, entry);
    if (typeof result === "string") {
      unjudged[result]++;
      continue;
    }
    judged++;
    const [from, to] = [rulingOf(result.was), rulingOf(result.is)];
    const decider = [result.is, result.was].find((verdict) => verdict.decision === "deny")?.rule;
    if (from === to || decider === undefined) continue;
    const key = `${decider} ${from} ${to}`;
    const change = changes.get(key) ?? { rule: decider, from, to, count: 0, calls: [] };
    changes.set(key, change);
    if (change.count++ < MAX_LISTED) {
      change.calls.push({ seq: event.seq, ts: timeOf(event), agent_id, tool, args: entry?.args });
    }
  }
  return { judged, unjudged, changes: [...changes.values()].sort((one, other) => other.count - one.count) };
}

async function judge(
  gates: readonly [before: Gate, after: Gate],
  { payload: { agent_id: agentId, tool } }: GateEvent<"decision">,
  entry: JournalEntry,
): Promise<{ was: Verdict; is: Verdict } | keyof Replay["unjudged"]> {
  const [oldRules = [], newRules = []] = await Promise.all(
    gates.map((gate) => gate.control((ledger) => rulesOver(ledger, agentId))),
  );
  if (
    !isWhole(entry) && [...oldRules, ...newRules].some((rule) => covers(rule, tool) && needsWhatIsLost(rule, entry))
  ) {
    return "masked_or_cut";
  }
  const { args, cwd, dest, mcp } = entry;
  // The work tree has changed since, so use the effects that were found at the time.
  const effects = entry.effects?.map((name) => ({ name, targets: [], does: "" }));
  const call = await withoutOwnEffects({ agentId, tool, arguments: args, cwd, dest, mcp, effects }, oldRules);
  const [was, is] = [await gates[0].admit(call), await gates[1].admit(call)];
  return [was, is].some((verdict) => verdict.decision === "deny" && OF_A_RUN.test(verdict.rule))
    ? "governed_by_run"
    : { was, is };
}

/** Takes out the effects that a call had only from the `programs` of some rules. Each gate adds its own again. */
async function withoutOwnEffects(call: Call, rules: readonly Rule[]): Promise<Call> {
  const [programs, use] = [rules.flatMap((rule) => rule.programs ?? []), toolUse(call.tool, call.arguments)];
  if (programs.length === 0 || use === undefined) return call;
  const namesWith = async (effects: Call["effects"], table: typeof programs): Promise<Set<string>> =>
    new Set(effectNames((await completeEffects({ ...call, effects }, use, table)).effects ?? []));
  const own = (await namesWith([], programs)).difference(await namesWith(undefined, []));
  return { ...call, effects: call.effects?.filter(({ name }) => !own.has(name)) };
}

/** Whether a rule could read a part of a call that was masked or cut. */
function needsWhatIsLost(rule: Rule, { masked = [], cut = [], effects }: JournalEntry): boolean {
  if (rule.programs !== undefined || (effects === undefined && readsEffects(rule))) return true;
  const source = [rule.require, rule.deny, rule.review, rule.cost].join(" ");
  // `args.cents` reads one argument. Any other use of `args` could read them all.
  const read = Array.from(source.matchAll(/\bargs\b(?:\.(\w+)\b(?!\s*\())?/g), ([, name]) => name);
  const paths = [...masked, ...cut.map(({ path }) => path)];
  // A full list of paths may lack some.
  return (paths.length >= MAX_NOTES && read.length > 0) || paths.some((path) => {
    const [root, argument] = path.split(".");
    return root !== "args" || read.some((name) => name === undefined || argument === undefined || name === argument);
  });
}

function rulingOf(verdict: Verdict): Ruling {
  return verdict.decision === "allow" ? "allow" : verdict.code === "needs_human" ? "review" : "deny";
}

/**
 * Returns the rules that apply to an agent. If a conversation's lease was pruned, it is recreated under the parent that
 * its id names.
 */
function rulesOver(ledger: Ledger, agentId: string): Rule[] {
  for (let id = agentId; id.includes("/") && ledger.get("lease", id) === undefined;) {
    const parentId = id.slice(0, id.lastIndexOf("/"));
    ledger.put("lease", unstopped({ ...blankLease(id, ledger.now), parentId }));
    id = parentId;
  }
  return lineageOf(ledger, agentId).flatMap(({ rulesId }) => rulesId && ledger.get("rules", rulesId)?.rules || []);
}

/**
 * Builds an in-memory gate with a store's policy but none of its stops, spend or approvals, and applies `policy` if
 * given.
 */
async function copyOfPolicy(gate: Gate, clock: () => number, policy?: ParsedPolicy): Promise<Gate> {
  const copy = Gate.over(new Store(new MemoryBackend(clock), gate.settings.idleSecs), { ...gate.settings, clock });
  const leases = await Array.fromAsync(gate.reports.rows("lease"));
  const rules = await Array.fromAsync(gate.reports.rows("rules"));
  const workflows = await Array.fromAsync(gate.reports.rows("workflow"));
  const applied = await gate.read((ledger) => ledger.get("policy", POLICY_ROW));
  await copy.control((ledger) => {
    for (const lease of leases) ledger.put("lease", unstopped(lease));
    for (const row of rules) ledger.put("rules", row);
    for (const row of workflows) ledger.put("workflow", row);
    if (applied !== undefined) ledger.put("policy", applied);
    // The file gives its agents idle times and journals again.
    for (const { id } of policy === undefined ? [] : applyPolicy(ledger, policy).agents) {
      const lease = ledger.get("lease", id);
      if (lease !== undefined) ledger.put("lease", unstopped(lease));
    }
  });
  return copy;
}

function unstopped(lease: Lease): Lease {
  return {
    ...lease,
    ...{ state: "active", idleSecs: "none", expiresAt: NEVER, spent: ZERO, subtreeSpent: ZERO },
    ...{ clips: [], exactTools: [], approvals: [], approvalSigners: undefined },
    ...{
      deadlineAt: undefined,
      lapsed: undefined,
      supervisionRoot: undefined,
      bindingId: undefined,
      journal: undefined,
    },
  };
}

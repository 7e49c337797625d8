import { Failure } from "../../host/failure.ts";
import { canonical } from "../../seal/json.ts";
import { digest } from "../../seal/sha256.ts";
import { approverChanges, listApprovers } from "../controls/approvers.ts";
import { ensure, registerChild } from "../controls/leases.ts";
import { type PolicyChange, rulesIdOf, setPolicy, workflowIdsOf } from "../controls/set_policy.ts";
import { pinChanges, type WorkflowPin, workflowPin, workflowPinsOf } from "../controls/workflow_pins.ts";
import { endOf } from "../model/lease.ts";
import { toMoney } from "../model/money.ts";
import { type Lease, POLICY_ROW } from "../model/rows.ts";
import { isToolPattern } from "../model/tool_name.ts";
import type { Ledger } from "../store/ledger.ts";
import { leaseOf, requireLease } from "../store/lineage.ts";
import type { ParsedPolicy } from "./parse_policy.ts";
import type { AgentEntry, PolicyFile, RuleEntry } from "./policy_schema.ts";
import { secsOf, storedAgent, toJournal, toRules } from "./stored_agent.ts";

/** What applying a file did to one agent. */
export interface AgentResult {
  id: string;
  /** `removed` is for an agent that was taken out of the file, and `skipped` for one that has been killed. */
  result: "created" | "changed" | "unchanged" | "removed" | "skipped";
  /** Each difference, in a few words. */
  changes: string[];
  /** The old and new versions of each rule that was changed. */
  changed_rules?: ChangedRule[];
  /** Why the agent cannot work now whatever its policy says, if that is so. */
  stopped?: string;
}

/** A rule as it was, and as the file has it. */
export interface ChangedRule {
  id: string;
  was: RuleEntry;
  is: RuleEntry;
}

/** What applying a file did. */
export interface Applied {
  digest: string;
  agents: AgentResult[];
  notifyChanged: boolean;
  /** Each change to the approvers, in a few words. */
  approverChanges: string[];
}

/**
 * Updates the store to match a policy file. It creates missing leases, but never revives one that has ended.
 * @throws {Failure} `bad_request` when a parent in the file cannot be that agent's parent.
 */
export function applyPolicy(ledger: Ledger, policy: ParsedPolicy): Applied {
  const { agents: entries, notify } = policy.file;
  const last = ledger.get("policy", POLICY_ROW);
  const hadIdle = new Set(last?.idleAgentIds);
  const agents = parentsFirst(policy.file).map(([id, entry]) => {
    const existing = leaseOf(ledger, id);
    const where = (): string => policy.locate(["agents", id, "parent"]);
    const lease = existing ?? create(ledger, [id, entry], where);
    if (lease === undefined || lease.state === "killed") return skipped(id);
    if (entry.parent !== undefined && entry.parent !== lease.parentId) throw wrongParent(lease, where());
    const idleSecs = idleOf(entry) ?? (hadIdle.has(id) ? defaultIdle(ledger, lease) : undefined);
    const workflows = entry.workflows || lease.workflowIds ? pinsOf(ledger, entry, policy) : undefined;
    const outcome = update(ledger, lease, { ...toChange(entry, lease), workflows, idleSecs });
    return existing === undefined
      ? { ...outcome, result: "created" as const, changes: pinChanges([], workflows ?? []) }
      : outcome;
  });
  for (const id of last?.agentIds ?? []) {
    const lease = Object.hasOwn(entries, id) ? undefined : leaseOf(ledger, id);
    if (lease === undefined || lease.state === "killed") continue;
    agents.push({ ...update(ledger, lease, { tools: [] }), result: "removed", stopped: undefined });
  }

  const agentIds = Object.keys(entries);
  const row = { id: POLICY_ROW, digest: digestOf(policy.file), appliedAt: ledger.now, agentIds, notify };
  const approvers = listApprovers(ledger, policy.file.approvers);
  const changes = approverChanges(last?.approvers, approvers);
  // A restore can remove approvers without changing the digest, so compare them too.
  if (row.digest !== last?.digest || changes.length > 0) {
    ledger.put("policy", { ...row, approvers, idleAgentIds: agentIds.filter((id) => entries[id]?.idle !== undefined) });
    const keys = approvers?.map(({ approver, key }) => ({ approver, key }));
    ledger.record("policy_apply", { policy_digest: row.digest, agents: agentIds, approvers: keys });
  }
  return {
    digest: row.digest,
    agents,
    approverChanges: changes,
    notifyChanged: canonical(notify ?? []) !== canonical(last?.notify ?? []),
  };
}

/**
 * Returns the digest of a policy. It ignores comments, layout, tests and the order of keys and rules, which change no
 * verdict.
 */
function digestOf({ agents, approvers, notify }: PolicyFile): string {
  const meant = Object.entries(agents).map(([id, entry]) => [id, { ...entry, rules: toRules(entry.rules ?? []) }]);
  return digest(canonical({ agents: Object.fromEntries(meant), approvers, notify }));
}

function parentsFirst({ agents }: PolicyFile): [string, AgentEntry][] {
  const families = Map.groupBy(Object.entries(agents), ([, { parent }]) => parent);
  const ordered = families.get(undefined) ?? [];
  for (const [id] of ordered) for (const child of families.get(id) ?? []) ordered.push(child);
  return ordered;
}

/**
 * Creates an agent's lease, or returns undefined if its parent is killed. It throws if the parent's lease has ended,
 * because the child would be stored as killed, which is permanent.
 */
function create(ledger: Ledger, [id, entry]: [string, AgentEntry], where: () => string): Lease | undefined {
  if (entry.parent === undefined) return ensure(ledger, id, { idleSecs: idleOf(entry) });
  const parent = leaseOf(ledger, entry.parent);
  if (parent === undefined || parent.state === "killed") return undefined;
  if (endOf(parent, ledger.now) !== undefined) {
    const what = `the lease of '${parent.id}' has ended, so '${id}' cannot be created under it; resume it first`;
    throw new Failure("bad_request", `${where()}: ${what}`);
  }
  registerChild(ledger, { parentId: parent.id, childId: id });
  return requireLease(ledger, id);
}

function wrongParent({ id, parentId }: Lease, where: string): Failure {
  const place = parentId === undefined ? "as a root" : `under '${parentId}'`;
  return new Failure(
    "bad_request",
    `${where}: agent '${id}' exists ${place}, and a parent never changes; use a new id`,
  );
}

function skipped(id: string): AgentResult {
  return { id, result: "skipped", changes: [], stopped: "it or its parent was killed, which is final; use a new id" };
}

function idleOf({ idle }: AgentEntry): PolicyChange["idleSecs"] {
  return idle === undefined || idle === "none" ? idle : secsOf(idle);
}

function defaultIdle(ledger: Ledger, { parentId }: Lease): PolicyChange["idleSecs"] {
  const inherited = parentId === undefined ? undefined : ledger.get("lease", parentId)?.idleSecs;
  return inherited === undefined || inherited === "process" ? ledger.idleSecs : inherited;
}

function toChange(entry: AgentEntry, lease: Lease): PolicyChange {
  return {
    // With no list, a lease falls back on its default tools, which the file has not granted.
    tools: entry.tools ?? (lease.defaultTools === undefined ? null : []),
    dest: entry.dest ?? null,
    offlineTools: entry.offline_tools ?? null,
    irreversible: entry.irreversible ?? null,
    pinIgnore: entry.pin_ignore ?? null,
    spendCapUsd: entry.spend_cap ?? null,
    journal: entry.journal === undefined ? null : toJournal(entry.journal),
    rules: toRules(entry.rules ?? []),
  };
}

function pinsOf(ledger: Ledger, entry: AgentEntry, { workflows }: ParsedPolicy): WorkflowPin[] {
  return (entry.workflows ?? []).map(({ name, tools, run }) => {
    const pin = workflows?.get(name)?.pin;
    if (pin === undefined) throw new Error(`workflow '${name}' was not looked up before the policy was applied`);
    return workflowPin({ name, tools, runFrom: run, storeId: ledger.gate.storeId, ...pin });
  });
}

function update(ledger: Ledger, lease: Lease, change: PolicyChange): AgentResult {
  const { id } = lease;
  if (!isInForce(lease, change)) setPolicy(ledger, id, change, isToolPattern);
  const [before, after] = [storedAgent(ledger, lease), storedAgent(ledger, requireLease(ledger, id))];
  const changes = differences(before, after);
  const old = new Map(before.rules?.map((rule) => [rule.id, rule]));
  const changed_rules = after.rules?.flatMap((is) => {
    const was = old.get(is.id);
    return was === undefined || canonical(was) === canonical(is) ? [] : { id: is.id, was, is };
  });
  changes.push(...pinChanges(workflowPinsOf(ledger, lease), change.workflows ?? []));
  return {
    id,
    result: changes.length > 0 ? "changed" : "unchanged",
    changes,
    changed_rules,
    stopped: whyStopped(ledger, lease),
  };
}

/**
 * Returns whether a lease already has this policy. Setting a policy again would add evidence and move the lease's
 * expiry.
 */
function isInForce(lease: Lease, { spendCapUsd, rules, workflows, ...lists }: PolicyChange): boolean {
  const spendCap = typeof spendCapUsd === "number" ? toMoney(spendCapUsd) : spendCapUsd;
  const wanted = {
    ...lists,
    spendCap,
    rulesId: rules && (rulesIdOf(rules) ?? null),
    workflowIds: workflows && workflowIdsOf(workflows),
  };
  return Object.entries(wanted).every(([field, value]) =>
    value === undefined || canonical(value) === canonical(Reflect.get(lease, field) ?? null)
  );
}

function whyStopped({ now }: Ledger, lease: Lease): string | undefined {
  const end = endOf(lease, now);
  if (end === undefined) return lease.state === "paused" ? "it is paused until you resume it" : undefined;
  const isFinal = end === "deadline_exceeded" || lease.supervisionRoot !== undefined;
  return isFinal ? "its lease has ended; use a new id" : "its lease has expired; resume it to let it work";
}

function differences({ rules: oldRules, ...before }: AgentEntry, { rules, ...after }: AgentEntry): string[] {
  const spell = (value: unknown): string => JSON.stringify(value) ?? "unset";
  const fields = Object.entries(after).flatMap(([key, value]) => {
    const [was, is] = [spell(Reflect.get(before, key)), spell(value)];
    return was === is ? [] : [`${key}: ${was} -> ${is}`];
  });
  const old = new Map(oldRules?.map((rule) => [rule.id, canonical(rule)]));
  const present = (rules ?? []).flatMap((rule) => {
    const was = old.get(rule.id);
    old.delete(rule.id);
    return was === canonical(rule) ? [] : [`rule ${rule.id}: ${was === undefined ? "added" : "changed"}`];
  });
  return [...fields, ...present, ...old.keys().map((id) => `rule ${id}: removed`)];
}

import { canonical } from "../../seal/json.ts";
import { digest } from "../../seal/sha256.ts";
import type { JournalPolicy } from "../model/journal.ts";
import { endOf, nextExpiry } from "../model/lease.ts";
import { formatMoney, toMoney } from "../model/money.ts";
import type { Rule } from "../model/rule.ts";
import { isPattern, requireToken } from "../model/token.ts";
import type { Ledger } from "../store/ledger.ts";
import { requireLease } from "../store/lineage.ts";
import { requirePolicyCase } from "./require_same_case.ts";
import type { WorkflowPin } from "./workflow_pins.ts";

/** The parts of an agent's policy to replace. What is absent stays, and `null` unsets. */
export interface PolicyChange {
  tools?: string[] | null;
  dest?: string[] | null;
  offlineTools?: string[] | null;
  irreversible?: string[] | null;
  pinIgnore?: Record<string, string[]> | null;
  spendCapUsd?: number | null;
  idleSecs?: number | "none";
  journal?: JournalPolicy | null;
  rules?: Rule[];
  workflows?: WorkflowPin[];
}

/** The id under which rules are stored; none for no rules. */
export function rulesIdOf(rules: readonly Rule[]): string | undefined {
  return rules.length === 0 ? undefined : digest(canonical(rules));
}

/** The ids under which pins are stored; `null` for no pins. */
export function workflowIdsOf(workflows: readonly WorkflowPin[]): string[] | null {
  return workflows.length === 0 ? null : workflows.map(({ id }) => id);
}

/**
 * Replaces the named parts of an agent's policy. List items must be DeadBolt's tokens or patterns, unless `isListable`
 * allows more.
 * @throws {Failure} `not_found` for an unknown agent or a bad list item, `killed`, or `bad_request` for a bad cap or
 * a restriction in the wrong case.
 */
export function setPolicy(
  ledger: Ledger,
  agentId: string,
  change: PolicyChange,
  isListable: (item: string) => boolean = isPattern,
): void {
  const { tools, dest, offlineTools, irreversible, spendCapUsd, idleSecs, journal, rules, workflows } = change;
  for (const list of [tools, dest, offlineTools, irreversible]) {
    for (const item of list ?? []) requireToken("the list item", item, isListable);
  }
  const spendCap = typeof spendCapUsd === "number" ? toMoney(spendCapUsd) : spendCapUsd;
  const rulesId = rules && (rulesIdOf(rules) ?? null);
  const workflowIds = workflows && workflowIdsOf(workflows);
  const lease = { ...requireLease(ledger, agentId, "unkilled"), updatedAt: ledger.now };
  const named = Object.entries({
    tools,
    dest,
    offlineTools,
    irreversible,
    pinIgnore: change.pinIgnore,
    spendCap,
    idleSecs,
    journal,
    rulesId,
    workflowIds,
  });
  for (const [field, value] of named) if (value !== undefined) Object.assign(lease, { [field]: value ?? undefined });
  if (idleSecs !== undefined && endOf(lease, ledger.now) === undefined) {
    const expiresAt = nextExpiry(lease, ledger);
    lease.expiresAt = lease.supervisionRoot === undefined ? expiresAt : Math.min(expiresAt, lease.expiresAt);
  }
  if (rules && rulesId) ledger.put("rules", { id: rulesId, rules });
  if (journal && !ledger.gate.hasJournal) ledger.put("gate", { ...ledger.gate, hasJournal: true });
  for (const pin of workflows ?? []) ledger.put("workflow", pin);
  ledger.put("lease", lease);
  if (tools || irreversible || rules) requirePolicyCase(ledger, agentId);
  ledger.record("policy", {
    agent_id: agentId,
    state: "set",
    tools,
    dest,
    offline_tools: offlineTools,
    irreversible,
    pin_ignore: change.pinIgnore && canonical(change.pinIgnore),
    spend_cap: spendCap && formatMoney(spendCap),
    idle_secs: idleSecs,
    journal: journal ? { keep_secs: journal.keepSecs, mask: journal.mask } : journal,
    rules_digest: rulesId,
    rules: rules && canonical(rules),
    workflows: workflows && canonical(workflows),
  });
}

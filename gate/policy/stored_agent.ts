// Converts an agent's policy between its form in a policy file and its form in the store.
import { formatDuration, parseDurationSecs } from "../../host/clock.ts";
import { workflowPinsOf } from "../controls/workflow_pins.ts";
import type { JournalPolicy } from "../model/journal.ts";
import { formatMoney } from "../model/money.ts";
import type { Lease } from "../model/rows.ts";
import type { Rule } from "../model/rule.ts";
import type { Ledger } from "../store/ledger.ts";
import type { AgentEntry, RuleEntry } from "./policy_schema.ts";

/** Returns a lease's stored policy, in the form of a policy file's entry. */
export function storedAgent(ledger: Ledger, lease: Lease): AgentEntry {
  const { parentId, idleSecs, tools, dest, offlineTools, irreversible, spendCap, rulesId } = lease;
  return {
    parent: parentId,
    idle: idleSecs === "process" ? undefined : idleSecs === "none" ? idleSecs : formatDuration(idleSecs),
    tools: tools ?? lease.defaultTools,
    dest,
    offline_tools: offlineTools,
    irreversible,
    pin_ignore: lease.pinIgnore,
    spend_cap: spendCap === undefined ? undefined : Number(formatMoney(spendCap)),
    journal: lease.journal && toJournalEntry(lease.journal),
    workflows: lease.workflowIds &&
      workflowPinsOf(ledger, lease).map(({ name, tools, runFrom }) => ({ name, tools, run: runFrom })),
    rules: rulesId === undefined ? undefined : ledger.get("rules", rulesId)?.rules.map(toEntry),
  };
}

/** Converts a file's rules to their stored form, sorted so that their order does not change their digest. */
export function toRules(entries: readonly RuleEntry[]): Rule[] {
  const rules = entries.map(({ limit, deadline, ...rest }) => ({
    ...rest,
    ...limit && { limit: { calls: limit.calls, perSecs: secsOf(limit.per) } },
    ...deadline && { deadlineSecs: secsOf(deadline) },
  }));
  return rules.sort((one, other) => one.id < other.id ? -1 : 1);
}

/** Converts a duration that has already been validated to seconds. */
export function secsOf(duration: string): number {
  const secs = parseDurationSecs(duration);
  if (secs === undefined) throw new Error(`'${duration}' is not a duration`);
  return secs;
}

function toEntry({ limit, deadlineSecs, ...rest }: Rule): RuleEntry {
  return {
    ...rest,
    ...limit && { limit: { calls: limit.calls, per: formatDuration(limit.perSecs) } },
    ...deadlineSecs && { deadline: formatDuration(deadlineSecs) },
  };
}

/** Converts a file's `journal` to its stored form. */
export function toJournal(journal: NonNullable<AgentEntry["journal"]>): JournalPolicy {
  if (typeof journal === "string") return { keepSecs: secsOf(journal) };
  return { keepSecs: secsOf(journal.keep), mask: journal.mask };
}

function toJournalEntry({ keepSecs, mask }: JournalPolicy): AgentEntry["journal"] {
  return mask === undefined ? formatDuration(keepSecs) : { keep: formatDuration(keepSecs), mask };
}

// Whether an allowed call had the people that a rule asks for, be it a policy's rule or a state's.
import type { JournaledCall } from "../../gate/evidence/journaled_calls.ts";
import { isWhole } from "../../gate/model/journal.ts";
import { describeNeeds, needsOf, unmetNeeds } from "../../gate/model/quorum.ts";
import { covers, type Rule, type RuleCall } from "../../gate/model/rule.ts";

/** What a decision says that people gave it. The check of approvals holds that against their answers. */
export interface Consent {
  /** Whether it used an approved review or an exact action. */
  readonly isApproved: boolean;
  /** The approvers who signed. */
  readonly names: readonly string[];
}

/** What a call lacks of the review that a rule asks for, in words, if anything. */
export function lackOf({ isApproved, names }: Consent, rule: Pick<Rule, "by" | "quorum">): string | undefined {
  if (!isApproved) return "a person's approval";
  const needs = needsOf([rule]);
  return needs.length > 0 && unmetNeeds(needs, names).length > 0 ? describeNeeds(needs) : undefined;
}

/** The rules that can ask for a review of a tool's calls. */
export function reviewingRules(rules: readonly Rule[], tool: string): Rule[] {
  return rules.filter((rule) => rule.review !== undefined && covers(rule, tool));
}

/** Whether a rule asks for a review whatever the arguments are. */
export function asksAlways({ review, effects }: Rule): boolean {
  return review === "true" && effects === undefined;
}

/** Whether an auditor can evaluate some expressions. `within` follows links in the gate's file system. */
export function isPortable(source: string): boolean {
  return !/\bwithin\b/.test(source);
}

/** An allowed call as rules saw it, if the journal has it whole. */
export function allowedCall({ event: { payload }, entry }: JournaledCall): RuleCall | undefined {
  if (payload.outcome !== "allow" || entry === undefined || !isWhole(entry)) return undefined;
  const { args, cwd, dest: dests = [] } = entry;
  const effects = entry.effects?.map((name) => ({ name, targets: [], does: "" }));
  return { agentId: payload.agent_id, tool: payload.tool, dests, args, cwd, effects };
}

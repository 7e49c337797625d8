// Helpers for checking that an allowed call had the approvals that a policy's or a state's rule requires.
import type { JournaledCall } from "../../gate/evidence/journaled_calls.ts";
import { isWhole } from "../../gate/model/journal.ts";
import { describeNeeds, needsOf, unmetNeeds } from "../../gate/model/quorum.ts";
import { covers, type Rule, type RuleCall } from "../../gate/model/rule.ts";

/** The approval that a decision claims. `ApprovalCheck` checks the claim against the recorded answers. */
export interface Consent {
  /** Whether it used an approved review or an exact action. */
  readonly isApproved: boolean;
  /** The approvers who signed. */
  readonly names: readonly string[];
}

/** Describes the approval that a rule requires and a call lacks, or returns `undefined` if it lacks none. */
export function lackOf({ isApproved, names }: Consent, rule: Pick<Rule, "by" | "quorum">): string | undefined {
  if (!isApproved) return "a person's approval";
  const needs = needsOf([rule]);
  return needs.length > 0 && unmetNeeds(needs, names).length > 0 ? describeNeeds(needs) : undefined;
}

/** Returns the rules that can ask for a review of a tool's calls. */
export function reviewingRules(rules: readonly Rule[], tool: string): Rule[] {
  return rules.filter((rule) => rule.review !== undefined && covers(rule, tool));
}

/** Returns whether a rule asks for a review whatever the arguments are. */
export function asksAlways({ review, effects }: Rule): boolean {
  return review === "true" && effects === undefined;
}

/**
 * Returns whether an auditor can evaluate the expressions in `source` on another machine. `within` rules that out,
 * because it follows links in the gate's file system.
 */
export function isPortable(source: string): boolean {
  return !/\bwithin\b/.test(source);
}

/** Returns an allowed call as the rules saw it, if its journal entry is complete. */
export function allowedCall({ event: { payload }, entry }: JournaledCall): RuleCall | undefined {
  if (payload.outcome !== "allow" || entry === undefined || !isWhole(entry)) return undefined;
  const { args, cwd, dest: dests = [] } = entry;
  const effects = entry.effects?.map((name) => ({ name, targets: [], does: "" }));
  return { agentId: payload.agent_id, tool: payload.tool, dests, args, cwd, effects };
}

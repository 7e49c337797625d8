import { matches } from "../../host/pattern.ts";
import type { JsonObject } from "../../seal/json.ts";
import type { Effect, EffectName } from "./effect.ts";

/** A program that a policy describes for the effects analyser, in the form of the tables in effects/programs/. */
export interface OwnProgram {
  run: string;
  with?: string;
  unless?: string;
  effect: EffectName;
  does: string;
  safer?: string;
}

/** A rule as it is stored. `require`, `deny`, `review` and `cost` are CEL expressions. */
export interface Rule {
  id: string;
  /** Patterns of the tools that it covers; every tool when absent. */
  tools?: string[];
  /** It covers only calls that have one of these; every call when absent. */
  effects?: EffectName[];
  programs?: OwnProgram[];
  reason?: string;
  require?: string;
  deny?: string;
  review?: string;
  /** The approvers who may answer its reviews; any of them when absent. */
  by?: string[];
  /** How many of them must approve; one when absent. */
  quorum?: number;
  /** How long its reviews stay open. */
  deadlineSecs?: number;
  /** Whether a host that shows a prompt of its own may ask in place of a review. */
  delegate?: boolean;
  cost?: string;
  limit?: { calls: number; perSecs: number };
}

/** What rules may know of a call. */
export interface RuleCall {
  agentId: string;
  tool: string;
  /** Every destination of the call; empty when it names none. */
  dests: readonly string[];
  args: JsonObject | undefined;
  cwd: string | undefined;
  effects?: readonly Effect[];
  /** The fields of its run, for the rules of a workflow's state. */
  run?: JsonObject;
}

/** The result of evaluating one agent's rules on one call. Each list is in the order of the rules' ids. */
export interface RuleFacts {
  denial?: { rule: string; code: "purpose_exceeded" | "spend_cap"; reason?: string };
  reviews: ({ rule: string } & Pick<Rule, "reason" | "by" | "quorum" | "deadlineSecs" | "delegate">)[];
  costs: { rule: string; usd: number; reason?: string }[];
  limits: { rule: string; calls: number; perSecs: number; reason?: string }[];
  /** Set for the rules of a workflow's state: the agent whose calls `limits` count, and the workflow and state. */
  counter?: { agentId: string; scope: string };
}

/** Whether a rule applies to calls of `tool`. */
export function covers(rule: Rule, tool: string): boolean {
  return rule.tools?.some((pattern) => matches(pattern, tool)) ?? true;
}

/** Whether a call has one of the effects that a rule selects. True for a rule without `effects`. */
export function selects({ effects }: Rule, call: RuleCall): boolean {
  return effects === undefined || (call.effects?.some(({ name }) => effects.includes(name)) ?? false);
}

/** Whether a rule's verdict can depend on a call's effects. */
export function readsEffects({ effects, require, deny, review, cost }: Rule): boolean {
  return effects !== undefined || [require, deny, review, cost].some((source) => source?.includes("effects"));
}

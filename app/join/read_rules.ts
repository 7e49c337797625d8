import type { ReadRules } from "../../shuttle/model/rule_needs.ts";

/** Reads a state's rules for the workflow engine. The rule language is loaded only for a definition that has some. */
export const readRules: ReadRules = async (rules, tools) =>
  await (await import("../../gate/policy/state_rules.ts")).readStateRules(rules, tools);

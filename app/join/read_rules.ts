import type { ReadRules } from "../../shuttle/definition/check_fields.ts";

/** Reads a state's rules for the workflow engine. The rule language is loaded only for a definition that has some. */
export const readRules: ReadRules = async (rules, tools) =>
  await (await import("../../gate/policy/state_rules.ts")).readStateRules(rules, tools);

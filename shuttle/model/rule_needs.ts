import type { Json } from "../../seal/json.ts";
import type { JsonPath } from "../../seal/jsonc.ts";

/** What one rule of a state depends on. */
export interface RuleNeeds {
  id: string;
  /** The fields that it reads. */
  fields: readonly string[];
  /** Whether it limits the calls of one visit. */
  limitsVisit: boolean;
}

/** Parses a state's `rules` in the gate's language. The path of each mistake is relative to that list. */
export type ReadRules = (
  rules: Json,
  tools: readonly string[],
) => Promise<{ needs: RuleNeeds[]; mistakes: { path: JsonPath; what: string }[] }>;

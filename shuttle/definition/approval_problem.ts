import { suggest } from "../../host/suggest.ts";
import { isObject, type Json } from "../../seal/json.ts";

const KEYS = ["by", "quorum"];
const MAX_QUORUM = 100;

/**
 * Returns what is wrong with a step's `approval`, if anything. An unknown key is refused, since a misspelled one would
 * weaken the approval.
 */
export function approvalProblem(approval: Json | undefined): string | undefined {
  if (typeof approval === "boolean") return undefined;
  if (!isObject(approval)) return `'approval' must be true or false, or such as { "by": ["ann", "bob"], "quorum": 2 }`;
  const unknown = Object.keys(approval).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) {
    return `'approval' has the unknown key '${unknown}'${suggest(unknown, KEYS) || "; it takes by and quorum"}`;
  }
  const { by, quorum = 1 } = approval;
  const names = new Set(by === undefined ? [] : [by].flat());
  const isName = (name: Json): boolean => typeof name === "string" && /^\w[\w.:-]*$/.test(name);
  if (by !== undefined && (names.size === 0 || !names.values().every(isName))) {
    return "'approval.by' must list approvers by name, as the policy file does, with no patterns";
  }
  if (typeof quorum !== "number" || !Number.isInteger(quorum) || quorum < 1 || quorum > MAX_QUORUM) {
    return `'approval.quorum' must be a whole number from 1 to ${MAX_QUORUM}`;
  }
  return by !== undefined && quorum > names.size
    ? `needs ${quorum} approvers, and names only ${names.size}`
    : undefined;
}

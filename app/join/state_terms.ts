// What a run's records mean for the rules of a state: the fields, who vouched for each, and the restricted steps.
import type { StateTerms, Voucher } from "../../gate/decide/state_rules.ts";
import { sortedJson } from "../../seal/json.ts";
import { digest } from "../../seal/sha256.ts";
import type { TrailEntry } from "../../shuttle/model/run.ts";
import { isRestricted, type Workflow } from "../../shuttle/model/workflow.ts";

const digests = new WeakMap<Workflow, Map<string, string>>();

/** Returns the terms of the state that a trail ends in, or `undefined` if that state has no rules. */
export function stateTerms(workflow: Workflow, trail: readonly Omit<TrailEntry, "hash">[]): StateTerms | undefined {
  const { state = "", fields = {} } = trail.at(-1) ?? {};
  const rules = workflow.rules.get(state);
  if (rules === undefined) return undefined;
  const vouchers = new Map<string, Voucher[]>();
  const restricted: StateTerms["restricted"][number][] = [];
  for (const [position, { guarded }] of trail.entries()) {
    if (guarded === undefined) continue;
    const { edge, record: { agent } } = guarded;
    const { sets = [], confirms = [] } = edge;
    for (const name of sets) vouchers.set(name, []);
    const by = edge.approval ? null : agent;
    // An approver sees every field, so vouches for all. An agent vouches only for those that it sets or confirms.
    const vouched = edge.approval ? vouchers.keys() : edge.by === undefined ? [] : [...sets, ...confirms];
    for (const name of vouched) if (!vouchers.get(name)?.includes(by)) vouchers.get(name)?.push(by);
    if (edge.approval || isRestricted(edge)) restricted.push({ position, by, enters: edge.to === state });
  }
  const known = digests.getOrInsertComputed(workflow, () => new Map());
  const rulesDigest = known.getOrInsertComputed(state, () => digest(sortedJson(rules)));
  return { digest: rulesDigest, rules, scope: `${workflow.name}|${state}`, fields, vouchers, restricted };
}

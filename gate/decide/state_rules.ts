// The checks that the rules of a run's state add: whether the run's fields can be trusted, and per-visit call limits. A
// visit is one stay of a run in a state.
import type { Json, JsonObject } from "../../seal/json.ts";
import type { Row } from "../model/rows.ts";
import type { RuleFacts } from "../model/rule.ts";
import { type Denial, deny } from "../model/verdict.ts";

/** The rule of a denial because nobody outside the caller's lineage has vouched for a run's field or limit. */
export const VOUCH_RULE = "gate:vouch";

/** Who vouches for a step: the agent that signed it, or `null` if a person approved it. */
export type Voucher = string | null;

/** A state's rules, with all that they need to know of one run. */
export interface StateTerms {
  /** The digest of `rules`. */
  readonly digest: string;
  /** The rules as the definition has them. */
  readonly rules: Json;
  /** Identifies the workflow and the state. */
  readonly scope: string;
  readonly fields: Readonly<JsonObject>;
  /** Who has vouched for the present value of each field. */
  readonly vouchers: ReadonlyMap<string, readonly Voucher[]>;
  /** The run's restricted steps, in order. `enters` is whether the step led to the present state. */
  readonly restricted: readonly { readonly position: number; readonly by: Voucher; readonly enters: boolean }[];
}

/** The result of evaluating a state's rules on one call. */
export interface StateRuleFacts extends RuleFacts {
  /** The run's fields that are read by the rules that cover the call's tool. */
  reads: readonly string[];
  /** The per-visit limits: those that have no `per`. */
  visitLimits: readonly { rule: string; calls: number; reason?: string }[];
}

/** One call under the rules of a run's state. */
export interface RuledCall {
  readonly run: string;
  readonly state: string;
  readonly terms: StateTerms;
  readonly said: StateRuleFacts;
  /** Whether an agent is related to the caller, so that its signature proves nothing. */
  isInsider(agentId: string): boolean;
}

/** The calls that one rule has allowed since the restricted step at position `visit` entered the state. */
export type VisitCount = NonNullable<Row<"run">["calls"]>[number];

/**
 * Returns a denial if the caller could have set a field that the rules read, or reset a limit, with no outside signer.
 */
export function refuseUnvouched(
  call: Pick<RuledCall, "run" | "terms" | "isInsider"> & {
    said: { reads: readonly string[]; visitLimits: readonly unknown[] };
  },
): Denial | undefined {
  const { run, terms, said, isInsider } = call;
  const refuse = (what: string, vouchers: readonly Voucher[]): Denial | undefined => {
    if (vouchers.includes(null) || vouchers.some((by) => by !== null && !isInsider(by))) return undefined;
    const why = vouchers.length === 0 ? "" : `; '${vouchers[0]}' is in the caller's own lineage, and does not count`;
    return deny("purpose_exceeded", VOUCH_RULE, `nobody else has ${what} of run '${run}'${why}`);
  };
  for (const field of said.reads) {
    const denial = refuse(`vouched for the field '${field}'`, terms.vouchers.get(field) ?? []);
    if (denial !== undefined) return denial;
  }
  if (said.visitLimits.length === 0) return undefined;
  return refuse("signed or approved a step", terms.restricted.map(({ by }) => by));
}

/** Returns a denial if a call would exceed a per-visit limit. A step signed by an insider does not reset the count. */
export function refuseOverLimit(ruled: RuledCall, counts: readonly VisitCount[] = []): Denial | undefined {
  const { run, state, terms, said, isInsider } = ruled;
  if (said.visitLimits.length === 0) return undefined;
  const since = terms.restricted.findLast(({ by, enters }) => enters && (by === null || !isInsider(by)))?.position ?? 0;
  for (const { rule, calls, reason } of said.visitLimits) {
    let made = 0;
    for (const each of counts) {
      if (each.state === state && each.rule === rule && each.visit >= since) made += each.count;
    }
    if (made < calls) continue;
    const what = `run '${run}' has used the ${
      calls === 1 ? "one call" : `${calls} calls`
    } that state '${state}' allows`;
    return deny("rate_limited", rule, reason === undefined ? what : `${reason} (${what})`);
  }
  return undefined;
}

/** The position of the restricted step that last entered the state, or 0 when none has. */
export function visitOf({ restricted }: StateTerms): number {
  return restricted.findLast(({ enters }) => enters)?.position ?? 0;
}

/** Returns the counts with one more call added for each of `rules`. */
export function withCall(
  counts: readonly VisitCount[],
  { state, visit, rules }: { state: string; visit: number; rules: readonly string[] },
): VisitCount[] {
  const next = [...counts];
  for (const rule of rules) {
    const at = next.findIndex((each) => each.state === state && each.visit === visit && each.rule === rule);
    next[at === -1 ? next.length : at] = { state, visit, rule, count: (next[at]?.count ?? 0) + 1 };
  }
  return next;
}

/** Whether two agents are the same, or one is named as the other's descendant, like `coder/1` and `coder`. */
export function areNamesRelated(one: string, other: string): boolean {
  return one === other || one.startsWith(`${other}/`) || other.startsWith(`${one}/`);
}

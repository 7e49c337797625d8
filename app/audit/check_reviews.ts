// Checks each allowed call against the policy recorded in the evidence: it had the approvals that its rules require,
// and its arguments are the ones that were approved.
import { incidentalArgs } from "../../gate/adapters/hooks/incidental_args.ts";
import { saltedDigest } from "../../gate/controls/reviews.ts";
import { lists } from "../../gate/decide/permits.ts";
import type { JournaledCall } from "../../gate/evidence/journaled_calls.ts";
import type { GateEvent } from "../../gate/model/events.ts";
import { needsOf } from "../../gate/model/quorum.ts";
import type { Rule, RuleCall, RuleFacts } from "../../gate/model/rule.ts";
import { compileRules } from "../../gate/policy/compile_rules.ts";
import { hasInexactNumber } from "../../seal/json.ts";
import type { AuditCheck, CheckContext } from "./checks.ts";
import { allowedCall, asksAlways, isPortable, lackOf, reviewingRules } from "./consent.ts";
import { count } from "./describe_audit.ts";

type Decision = GateEvent<"decision">;

/** Checks that allowed calls had the reviews that the policy required. */
export class ReviewCheck implements AuditCheck {
  readonly #context: CheckContext;
  readonly #judges = new Map<Rule, (call: RuleCall) => RuleFacts>();
  /** The record number of the last call that must be checked again with its arguments from the journal. */
  #lastJournaled = 0;
  /** The records that have a finding already. */
  readonly #reported = new Set<number>();
  #reviewed = 0;
  #matched = 0;

  constructor(context: CheckContext) {
    this.#context = context;
  }

  onEvent(event: GateEvent): void {
    if (event.kind !== "decision" || event.payload.outcome !== "allow") return;
    const { policy } = this.#context;
    const { tool, journal, review_id, approved_by, delegated } = event.payload;
    const { terms } = policy.over(event);
    const rules = terms.flatMap(({ rules }) => reviewingRules(rules, tool));
    if (review_id !== undefined) this.#reviewed++;
    if (journal !== undefined && (review_id !== undefined || !rules.every(asksAlways))) this.#lastJournaled = event.seq;
    for (const rule of rules.filter(asksAlways)) this.#requireOne(event, [rule]);

    // Even without the arguments, a review names the first rule that asked. Two leases can each have a rule of that id.
    const review = policy.reviewOf(event);
    const isSamePolicy = review?.rules_digests.join() === terms.flatMap(({ rulesDigest }) => rulesDigest ?? []).join();
    const isUnderState = event.payload.runs?.some((run) => run.rules !== undefined);
    if (isSamePolicy && !isUnderState) this.#requireOne(event, rules.filter(({ id }) => id === review?.rule));

    // A decision does not record an unsigned one-shot approval, so a missing name counts only if approvers must sign.
    const isUnapproved = delegated !== undefined || (!approved_by?.length && policy.hasApprovers(event.seq));
    if (isUnapproved && terms.some(({ irreversible }) => lists(irreversible, tool))) {
      this.#report(event, "which is irreversible, without a person's approval");
    }
  }

  async finish(): Promise<void> {
    if (this.#lastJournaled === 0) return;
    for await (const journaled of this.#context.journaledCalls(this.#lastJournaled)) {
      const call = allowedCall(journaled);
      if (call === undefined) continue;
      const { event } = journaled;
      this.#matchReview(journaled, call);
      for (
        const rule of this.#context.policy.over(event).terms.flatMap(({ rules }) => reviewingRules(rules, call.tool))
      ) {
        const { id, effects, review = "" } = rule;
        if (asksAlways(rule) || !isPortable(review)) continue;
        if (!this.#judges.has(rule)) this.#judges.set(rule, await compileRules([{ id, effects, review }]));
        if (this.#judges.get(rule)?.(call).reviews.length) this.#requireOne(event, [rule]);
      }
    }
  }

  summary(): string | undefined {
    if (this.#reviewed === 0) return undefined;
    return `reviews:   ${
      count(this.#reviewed, "approved call")
    }, ${this.#matched} matched with the journal's arguments`;
  }

  /** Checks that the arguments in the journal are those whose digest was approved. */
  #matchReview({ event, entry }: JournaledCall, { agentId, tool, dests, args, cwd }: RuleCall): void {
    const approved = this.#context.policy.reviewOf(event)?.call_digest;
    // Parsing the entry rounded any inexact number, so its digest could not match.
    if (approved === undefined || hasInexactNumber(args)) return;
    const { salt = "", incidental: claimed = [] } = entry?.review ?? {};
    const incidental = claimed.filter((name) => incidentalArgs(tool).includes(name));
    const ran = saltedDigest(salt, { agentId, tool, dest: [...dests], arguments: args, cwd, incidental });
    if (ran === approved) this.#matched++;
    else this.#report(event, "but not with the arguments that were approved");
  }

  /** Reports a finding unless the call had the review that at least one of `rules` requires, or `rules` is empty. */
  #requireOne(event: Decision, rules: readonly Rule[]): void {
    const { delegated } = event.payload;
    const consent = this.#context.policy.consentOf(event);
    const mayDelegate = (rule: Rule): boolean =>
      needsOf([rule]).length === 0 && (delegated === "proxy" || (delegated === "host" && rule.delegate === true));
    const [first] = rules;
    if (first === undefined || rules.some((rule) => mayDelegate(rule) || !lackOf(consent, rule))) return;
    this.#report(event, `but rule '${first.id}' needs ${lackOf(consent, first)}`);
  }

  #report({ seq, payload }: Decision, what: string): void {
    if (!this.#reported.has(seq)) this.#context.onFinding(`record ${seq} allows '${payload.tool}', ${what}`);
    this.#reported.add(seq);
  }
}

// Holds each allowed call against the policy in evidence: it had the people that its rules ask for, and it is the call
// that they approved.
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

/** One audit's check of reviews. */
export class ReviewCheck implements AuditCheck {
  readonly #context: CheckContext;
  readonly #judges = new Map<Rule, (call: RuleCall) => RuleFacts>();
  /** The last call whose journal entry can show more than its decision does. */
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

    // With no arguments, a review still shows which rule asked first. Two leases can each have a rule of that id.
    const review = policy.reviewOf(event);
    const isSamePolicy = review?.rules_digests.join() === terms.flatMap(({ rulesDigest }) => rulesDigest ?? []).join();
    const isUnderState = event.payload.runs?.some((run) => run.rules !== undefined);
    if (isSamePolicy && !isUnderState) this.#requireOne(event, rules.filter(({ id }) => id === review?.rule));

    // An unsigned one-shot leaves no mark on its decision.
    const isUnapproved = delegated !== undefined || (!approved_by?.length && policy.hasApprovers(event.seq));
    if (isUnapproved && terms.some(({ irreversible }) => lists(irreversible, tool))) {
      this.#found(event, "which is irreversible, without a person's approval");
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
    // Parsing the entry has rounded such a number.
    if (approved === undefined || hasInexactNumber(args)) return;
    const { salt = "", incidental: claimed = [] } = entry?.review ?? {};
    const incidental = claimed.filter((name) => incidentalArgs(tool).includes(name));
    const ran = saltedDigest(salt, { agentId, tool, dest: [...dests], arguments: args, cwd, incidental });
    if (ran === approved) this.#matched++;
    else this.#found(event, "but not with the arguments that were approved");
  }

  /** Requires the review of one of some rules, if there are any. */
  #requireOne(event: Decision, rules: readonly Rule[]): void {
    const { delegated } = event.payload;
    const consent = this.#context.policy.consentOf(event);
    const mayDelegate = (rule: Rule): boolean =>
      needsOf([rule]).length === 0 && (delegated === "proxy" || (delegated === "host" && rule.delegate === true));
    const [first] = rules;
    if (first === undefined || rules.some((rule) => mayDelegate(rule) || !lackOf(consent, rule))) return;
    this.#found(event, `but rule '${first.id}' needs ${lackOf(consent, first)}`);
  }

  #found({ seq, payload }: Decision, what: string): void {
    if (!this.#reported.has(seq)) this.#context.onFinding(`record ${seq} allows '${payload.tool}', ${what}`);
    this.#reported.add(seq);
  }
}

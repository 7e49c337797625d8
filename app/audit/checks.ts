// The place to add a check to the audit: write a function that makes an `AuditCheck`, and list it in `CHECKS`.
import type { Gate } from "../../gate/admit/gate.ts";
import type { JournaledCall } from "../../gate/evidence/journaled_calls.ts";
import type { GateEvent } from "../../gate/model/events.ts";
import type { Registration } from "../../shuttle/keys/registration.ts";
import type { Run } from "../../shuttle/model/run.ts";
import { ApprovalCheck } from "./check_approvals.ts";
import { checkJournal } from "./check_journal.ts";
import { ReviewCheck } from "./check_reviews.ts";
import { StateRulesCheck } from "./check_state_rules.ts";
import { TieCheck } from "./check_ties.ts";
import type { PolicyHistory } from "./policy_history.ts";

/** What a check is given. */
export interface CheckContext {
  /** Reports a finding. An operator acknowledges it by its text, so that must be the same in every later audit. */
  onFinding(problem: string): void;
  /** The policy as recorded in the evidence. It receives each event before the checks do. */
  readonly policy: PolicyHistory;
  /** The public keys of each agent and approver, if the auditor gave them. */
  readonly registrations?: readonly Registration[];
  /** Set when an earlier audit has checked the gate's records up to this one. */
  readonly resumedAfter?: number;
  /** Set when a bundle is audited, in place of this machine's state. */
  readonly bundleDir?: string;
  /** Reads the decisions again, up to a record, with their journal entries. */
  journaledCalls(throughSeq: number): AsyncIterable<JournaledCall>;
}

/**
 * One check, created for a single audit. Its methods are called in the order below, and its memory must not grow with
 * the calls. An audit that starts from a signed boundary first replays the earlier events that the boundary keeps
 * (`isLasting`), so a check must not report a missing ordinary call from before the boundary.
 */
export interface AuditCheck {
  /** Called with each valid event of the gate's evidence, in order. The audit awaits a returned promise. */
  onEvent?(event: GateEvent): void | Promise<void>;
  /**
   * Runs once the evidence has been read up to record `seq`. The store may have grown since. A bundle has no `gate`.
   */
  afterEvidence?(evidence: { storeId: string; seq: number; gate?: Gate }): void | Promise<void>;
  /** Called with each run of the workflow log. */
  onRun?(run: Run): void;
  finish?(): void | Promise<void>;
  /** A line for the report, about what was checked. */
  summary?(): string | undefined;
  /** Returns a reason why the audit cannot say plain `verified`, even with no finding. */
  limit?(): string | undefined;
}

/** Every check, with the part that its findings are listed under. */
export const CHECKS: readonly { part: "gate" | "joined"; start(context: CheckContext): AuditCheck }[] = [
  { part: "gate", start: checkJournal },
  { part: "gate", start: (context) => new ReviewCheck(context) },
  { part: "gate", start: (context) => new ApprovalCheck(context) },
  { part: "joined", start: (context) => new TieCheck(context) },
  { part: "joined", start: (context) => new StateRulesCheck(context) },
];

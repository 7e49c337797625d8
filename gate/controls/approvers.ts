// The current approvers, and the check that every kind of approval must pass when it is given.
import { Failure } from "../../host/failure.ts";
import type { Signature } from "../model/events.ts";
import type { Approvers, Signer } from "../model/quorum.ts";
import { POLICY_ROW } from "../model/rows.ts";
import type { Answer, Subject, Turn } from "../model/statement.ts";
import type { Verdict } from "../model/verdict.ts";
import type { Verified } from "../model/verified.ts";
import type { Ledger } from "../store/ledger.ts";

/** An approver, and the key that they used. */
export type Person = Pick<Signer, "approver" | "key">;

/** The keys that may approve now. */
export function approversOf(ledger: Ledger): Approvers {
  return ledger.get("policy", POLICY_ROW)?.approvers;
}

/** Marks a verdict that waits for a review as needing a signature, if the policy names approvers. */
export function markSignatureNeeded(ledger: Ledger, verdict: Verdict): Verdict {
  const isPending = verdict.decision === "deny" && verdict.reviewState === "pending";
  return isPending && approversOf(ledger) !== undefined ? { ...verdict, needsSignature: true } : verdict;
}

/** Returns the store, name and sequence number that an approver's next statement must have. */
export function nextTurn(ledger: Ledger, approver: string): Turn {
  return { store: ledger.gate.storeId, approver, seq: (ledger.get("approver", approver)?.lastSeq ?? 0) + 1 };
}

/**
 * Checks that the policy lists a person's key, and makes them the actor of the evidence that follows.
 * @throws {Failure} `unauthorized`. The message does not reveal who is an approver.
 */
export function actAs(ledger: Ledger, { approver, key }: Person): void {
  if (!approversOf(ledger)?.some((listed) => listed.approver === approver && listed.key === key)) {
    throw new Failure("unauthorized", `the policy in force does not list this key under 'approvers' for '${approver}'`);
  }
  ledger.actor = `approver:${approver}`;
}

/**
 * Checks that an answer may be given, and uses up its signature. Returns what to keep with the approval and in evidence.
 * Once the policy names approvers, only a denial can be unsigned.
 * @throws {Failure} `forbidden` when a signature is missing or is for something else; `unauthorized` for an unknown
 * key; `conflict` when the signer has answered something since.
 */
export function acceptAnswer(
  ledger: Ledger,
  answer: Subject & Answer,
  verified: Verified | undefined,
): { signer?: Signer; signed?: Signature } {
  if (verified === undefined) {
    if (!answer.approved || approversOf(ledger) === undefined) return {};
    throw new Failure("forbidden", "the policy names approvers, so one of them must sign this; add --as NAME");
  }
  const { statement: { approver, seq }, key, signature } = verified.signed;
  actAs(ledger, { approver, key });
  const turn = nextTurn(ledger, approver);
  if (!verified.states({ ...turn, ...answer, seq })) {
    throw new Failure("forbidden", `the signature of '${approver}' is for another call, answer or store`);
  }
  if (seq !== turn.seq) {
    throw new Failure(
      "conflict",
      `the next answer of '${approver}' must be number ${turn.seq}, not ${seq}; sign it again`,
    );
  }
  ledger.put("approver", { id: approver, lastSeq: seq });
  return { signer: { approver, key, at: ledger.head.seq + 1 }, signed: { approver, key, seq, signature } };
}

/**
 * Builds the approvers to store from a policy file's list. A key that is already listed keeps its `at`, so its unused
 * approvals stay valid.
 */
export function listApprovers(ledger: Ledger, named: Record<string, string[]> | undefined): Signer[] | undefined {
  const before = approversOf(ledger);
  return named &&
    Object.entries(named).flatMap(([approver, keys]) => keys.map((key) => ({ approver, key, at: ledger.head.seq + 1 })))
      .map((added) => before?.find(({ approver, key }) => approver === added.approver && key === added.key) ?? added);
}

/** Approvers as a policy file lists them. */
export function approversByName(approvers: Approvers): Record<string, string[]> | undefined {
  const groups = approvers && [...Map.groupBy(approvers, ({ approver }) => approver)];
  return groups && Object.fromEntries(groups.map(([name, keys]) => [name, keys.map(({ key }) => key)]));
}

/** How a list of approvers has changed, with a line for each person. */
export function approverChanges(before: Approvers, after: Approvers): string[] {
  const [was, is] = [before, after].map((approvers) => new Map(Object.entries(approversByName(approvers) ?? {})));
  const lines = [...new Set([...was?.keys() ?? [], ...is?.keys() ?? []])].flatMap((name) => {
    const [old, keys] = [was, is].map((listed) => listed?.get(name)?.toSorted().join());
    return old === keys ? [] : `approver ${name}: ${!old ? "added" : !keys ? "removed" : "keys changed"}`;
  });
  if ((before === undefined) === (after === undefined)) return lines;
  return [...lines, `approvals: ${after === undefined ? "no longer need a signature" : "now need a signature"}`];
}

/** After a restore, keeps only the keys that a later policy also listed, and requires signatures if that one did. */
export function keepApprovers(ledger: Ledger, later: readonly Person[] | undefined): void {
  const policy = ledger.get("policy", POLICY_ROW);
  if ((later ?? policy?.approvers) === undefined) return;
  const approvers = (policy?.approvers ?? []).filter(({ approver, key }) =>
    later?.some((listed) => listed.approver === approver && listed.key === key)
  );
  const blank = { id: POLICY_ROW, digest: "", appliedAt: ledger.now, agentIds: [], idleAgentIds: [] };
  ledger.put("policy", { ...blank, ...policy, approvers });
}

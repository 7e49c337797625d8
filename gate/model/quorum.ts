// Decides whose signatures count, and when there are enough. Every kind of approval is checked here on each use.

/** The longest that an approval can cover repeats of its action. */
export const MAX_LASTING_SECS = 86_400;

/** At least `quorum` different people must approve: of those in `by`, or of all approvers without it. */
export interface Need {
  readonly by?: string[];
  readonly quorum: number;
}

/**
 * A person's key. `at` is the seq of an evidence record: in the policy, the one that added the key; on an approval, the
 * one that recorded the signature.
 */
export interface Signer {
  readonly approver: string;
  readonly key: string;
  readonly at: number;
}

/**
 * The keys that may approve. Undefined when the policy names no approvers, so that an operator can approve without a
 * signature.
 */
export type Approvers = readonly Signer[] | undefined;

/** Whether a signature still counts: the policy has listed its key for that approver ever since it was made. */
export function stillCounts({ approver, key, at }: Signer, approvers: Approvers): boolean {
  return approvers?.some((listed) => listed.approver === approver && listed.key === key && listed.at <= at) ?? false;
}

/** The people whose signatures still count, once each, in order of name. */
export function countedNames(signers: readonly Signer[] = [], approvers: Approvers): string[] {
  return [...new Set(signers.filter((signer) => stillCounts(signer, approvers)).map(({ approver }) => approver))]
    .sort();
}

/** What is still needed after these people have approved. */
export function unmetNeeds(needs: readonly Need[], names: readonly string[]): Need[] {
  return (needs.length > 0 ? needs : [{ quorum: 1 }]).flatMap(({ by, quorum }: Need) => {
    const missing = quorum - names.filter((name) => by?.includes(name) ?? true).length;
    return missing > 0 ? { by: by?.filter((name) => !names.includes(name)), quorum: missing } : [];
  });
}

/** Whether an approval with these signatures can be used now. Without approvers, only a plain unsigned one can. */
export function isEnough(signers: readonly Signer[] = [], needs: readonly Need[], approvers: Approvers): boolean {
  if (approvers === undefined) return signers.length === 0 && needs.length === 0;
  return unmetNeeds(needs, countedNames(signers, approvers)).length === 0;
}

/** Collects the distinct needs of some rules or steps. A need that any single approver meets is left out. */
export function needsOf(askers: readonly { by?: string[]; quorum?: number }[]): Need[] {
  const needs = askers.filter(({ by, quorum = 1 }) => by !== undefined || quorum > 1)
    .map(({ by, quorum = 1 }) => ({ by: by?.toSorted(), quorum }));
  return [...new Map(needs.map((need) => [JSON.stringify(need), need])).values()];
}

/** Describes needs in words, such as "2 of ann, bob, cy". */
export function describeNeeds(needs: readonly Need[]): string {
  return needs.map(({ by, quorum }) => {
    if (by === undefined) return `${quorum} approver${quorum === 1 ? "" : "s"}`;
    return quorum === by.length ? by.join(" and ") : `${quorum} of ${by.join(", ") || "nobody"}`;
  }).join("; and ");
}

import { encodeLine } from "../encode_line.ts";
import type { Workflow } from "../workflow.ts";

/** The versions of one workflow, arranged so that finding what a record needs costs the same however many there are. */
export interface Declarable {
  /** Each version by its digest, with the oldest of the unbroken row of versions that differ from it only in time. */
  byDigest: ReadonlyMap<string, { version: Workflow; original: Workflow }>;
  /** Those that do not just repeat the one before. */
  originals: readonly Workflow[];
}

const arranged = new WeakMap<readonly Workflow[], Declarable>();

/**
 * Arranges a workflow's versions, given newest first. Scripts define a workflow again before each start, and only a
 * seal can tell such a repeat from its original.
 */
export function versionsToDeclare(versions: readonly Workflow[]): Declarable {
  return arranged.getOrInsertComputed(versions, () => {
    const byDigest = new Map<string, { version: Workflow; original: Workflow }>();
    const originals: Workflow[] = [];
    let before: string | undefined;
    for (const version of versions.toReversed()) {
      const content = encodeLine({ ...version.record, at: null });
      if (content !== before) originals.push(version);
      before = content;
      byDigest.set(version.digest, { version, original: originals.at(-1) ?? version });
    }
    return { byDigest, originals };
  });
}

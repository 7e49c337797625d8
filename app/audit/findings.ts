import { sha256Hex } from "../../seal/sha256.ts";

/** One thing that is wrong, and in which part. */
export interface Finding {
  part: "gate" | "workflows" | "joined" | "checkpoint";
  problem: string;
}

/** A finding with the id by which it is acknowledged. */
export interface NamedFinding extends Finding {
  id: string;
}

/** Reports a problem, and returns whether the audit may continue past it. `identity` defaults to `problem`. */
export type Report = (problem: string, identity?: string) => boolean;

/** The most findings that are listed. A log signed under another namespace has a finding for every run. */
const MAX_LISTED = 200;

/** Collects the findings of one audit, except those that the operator has acknowledged. */
export class Findings {
  /** The first {@link MAX_LISTED} of `count`. */
  readonly listed: Finding[] = [];
  count = 0;
  readonly acknowledgedIds: Set<string> = new Set();
  readonly #onEach: ((finding: NamedFinding) => void) | undefined;

  /** With `onEach`, the audit goes on past every finding, as it would if they were all acknowledged. */
  constructor(onEach?: (finding: NamedFinding) => void) {
    this.#onEach = onEach;
  }

  /** Returns the function that reports findings about one part. */
  reporter(part: Finding["part"]): Report {
    return (problem, identity = problem) => {
      const id = sha256Hex(`${part} ${identity}`);
      if (this.acknowledgedIds.has(id)) return true;
      // Each part lists its first finding, so that one with many cannot hide that another has any.
      if (this.count++ < MAX_LISTED || !this.listed.some((found) => found.part === part)) {
        this.listed.push({ part, problem });
      }
      this.#onEach?.({ id, part, problem });
      return this.#onEach !== undefined;
    };
  }
}

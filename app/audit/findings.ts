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

/** Reports a problem, and tells whether the audit may go on past it. `identity` defaults to its words. */
export type Report = (problem: string, identity?: string) => boolean;

/** Enough to act on. A log signed under another namespace has one for every run. */
const MAX_LISTED = 200;

/** The findings of one audit, less those that the operator has acknowledged. */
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

  /** The way to report findings about one part. */
  reporter(part: Finding["part"]): Report {
    return (problem, identity = problem) => {
      const id = sha256Hex(`${part} ${identity}`);
      if (this.acknowledgedIds.has(id)) return true;
      if (this.count++ < MAX_LISTED) this.listed.push({ part, problem });
      this.#onEach?.({ id, part, problem });
      return this.#onEach !== undefined;
    };
  }
}

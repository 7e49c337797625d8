import type { Person } from "../../gate/controls/approvers.ts";
import { randomHex, sha256Hex } from "../../seal/sha256.ts";

const SESSION_MS = 12 * 3600_000;

/** Who is signed in: the operator, an approver, or someone who has shown that they are both. */
export interface Visitor {
  readonly isOperator: boolean;
  readonly person?: Person;
}

/**
 * The sessions of signed-in users, in memory only. The token is sent in a header, never in a cookie, because a browser
 * sends a `localhost` cookie to every port, including an agent's development server.
 */
export class Sessions {
  readonly #byHash = new Map<string, Visitor & { endsAtMs: number }>();

  /** Starts a session, and returns its token. With `replacing`, it ends that one, and keeps its end time if it is live. */
  open(visitor: Visitor, replacing = ""): string {
    for (const [hash, old] of this.#byHash) if (Date.now() >= old.endsAtMs) this.#byHash.delete(hash);
    const endsAtMs = this.#byHash.get(sha256Hex(replacing))?.endsAtMs ?? Date.now() + SESSION_MS;
    this.close(replacing);
    const token = randomHex(32);
    this.#byHash.set(sha256Hex(token), { ...visitor, endsAtMs });
    return token;
  }

  /** Returns the user that a token belongs to, unless the session has ended. */
  find(token: string): Visitor | undefined {
    const session = this.#byHash.get(sha256Hex(token));
    return session !== undefined && Date.now() < session.endsAtMs ? session : undefined;
  }

  /** Ends a session. */
  close(token: string): void {
    this.#byHash.delete(sha256Hex(token));
  }
}

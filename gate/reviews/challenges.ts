import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { Failure } from "../../host/failure.ts";
import { randomHex, sha256Hex } from "../../seal/sha256.ts";
import type { Gate } from "../admit/gate.ts";
import { actAs, type Person } from "../controls/approvers.ts";
import { proofText } from "../model/statement.ts";
import { isSignedBy } from "../model/verified.ts";

/** Long enough to find a security key. */
const CHALLENGE_MS = 120_000;

/** A person's signature over `proofText(approver, challenge)`. */
export interface Proof extends Person {
  readonly challenge: string;
  readonly signature: string;
}

/**
 * Lets approvers prove that they have a key. A challenge works once, in this process, for two minutes. It carries its
 * own MAC and is remembered only once an approver has used it, so strangers cannot fill memory by asking for many.
 */
export class Challenges {
  readonly #gate: Gate;
  readonly #secret = crypto.getRandomValues(new Uint8Array(32));
  /** When each used challenge can be forgotten, in order. */
  readonly #used = new Map<string, number>();

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  /** Returns a fresh challenge. */
  issue(): string {
    const body = `${Math.floor(performance.now()) + CHALLENGE_MS}.${randomHex(16)}`;
    return `${body}.${this.#mac(body)}`;
  }

  /**
   * Checks a proof, and returns who gave it.
   * @throws {Failure} `unauthorized`.
   */
  async prove({ approver, key, challenge, signature }: Proof): Promise<Person> {
    const [expiry, nonce] = challenge.split(".");
    const body = `${expiry}.${nonce}`;
    // Comparing hashes keeps the time taken from revealing the MAC.
    const isOurs = sha256Hex(challenge) === sha256Hex(`${body}.${this.#mac(body)}`);
    if (!isOurs) throw stale();
    await this.#gate.read((ledger) => actAs(ledger, { approver, key }));
    if (!await isSignedBy(key, proofText(approver, challenge), signature)) {
      throw new Failure("unauthorized", `the signature of '${approver}' does not verify`);
    }
    const nowMs = performance.now();
    if (nowMs >= Number(expiry) || this.#used.has(challenge)) throw stale();
    for (const [used, forgetAtMs] of this.#used) {
      if (forgetAtMs > nowMs) break;
      this.#used.delete(used);
    }
    this.#used.set(challenge, nowMs + CHALLENGE_MS);
    return { approver, key };
  }

  #mac(body: string): string {
    return hmac(sha256, this.#secret, new TextEncoder().encode(body)).toHex();
  }
}

function stale(): Failure {
  return new Failure("unauthorized", "that challenge is unknown, used or expired; ask for a new one");
}

// Signatures are verified before a transaction begins, because verifying is asynchronous. `Verified` carries the result
// into the transaction.
import * as v from "valibot";
import { Failure } from "../../host/failure.ts";
import { verifySignature } from "../../seal/ed25519.ts";
import { parsePasskey } from "../../seal/passkey.ts";
import { passkeyChallenge, type SignedStatement, type Statement, statementText } from "./statement.ts";

/** Room for an assertion by a post-quantum passkey. */
const MAX_SIGNATURE_CHARS = 16_384;

const text = v.pipe(v.string(), v.check((input) => input.isWellFormed()));
const whole = v.pipe(v.number(), v.safeInteger(), v.minValue(1));

/** The shape of a {@link SignedStatement} that comes from outside. */
export const SIGNED_STATEMENT: v.GenericSchema<SignedStatement> = v.strictObject({
  statement: v.strictObject({
    ...{ store: text, approver: text, seq: whole },
    ...{ kind: v.picklist(["review", "tool", "action", "pin"]), id: text, agent: text, tool: text, digest: text },
    ...{ approved: v.boolean(), reason: v.optional(text), for_secs: v.optional(whole) },
  }),
  key: text,
  signature: v.pipe(text, v.maxLength(MAX_SIGNATURE_CHARS)),
});

/** Whether an Ed25519 key or a passkey signed a text. The WebAuthn library is loaded only for a passkey. */
export async function isSignedBy(key: string, signedText: string, signature: string): Promise<boolean> {
  const passkey = parsePasskey(key);
  if (passkey === undefined) return await verifySignature(key, signedText, signature);
  const { verifyAssertion } = await import("../../seal/verify_assertion.ts");
  return await verifyAssertion(passkey, passkeyChallenge(signedText), signature);
}

/** A statement whose signature verifies under its key. Whether that key is an approver's is checked in the ledger. */
export class Verified {
  readonly signed: SignedStatement;
  readonly #text: string;

  private constructor(signed: SignedStatement) {
    this.signed = signed;
    this.#text = statementText(signed.statement);
  }

  /**
   * Checks a signed statement's shape and signature.
   * @throws {Failure} `bad_request` for its shape; `unauthorized` for its signature.
   */
  static async from(given: unknown): Promise<Verified> {
    const { success, output, issues } = v.safeParse(SIGNED_STATEMENT, given);
    if (!success) {
      throw new Failure(
        "bad_request",
        `not a signed statement: '${v.getDotPath(issues[0]) ?? ""}' is missing or wrong`,
      );
    }
    const verified = new Verified(output);
    if (await isSignedBy(output.key, verified.#text, output.signature)) return verified;
    throw new Failure("unauthorized", `the signature of '${output.statement.approver}' does not verify`);
  }

  /** Whether `statement` is exactly what was signed. */
  states(statement: Statement): boolean {
    return statementText(statement) === this.#text;
  }
}

// What an approver signs. The gate, the command line, the audit and a browser all use this module, so it must not use
// any API of Deno or Node.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { Failure } from "../../host/failure.ts";
import { canonical, hasInexactNumber, parseExact } from "../../seal/json.ts";

/**
 * What is being approved.
 *
 * | `kind`   | `id`                | `digest`                      |
 * | -------- | ------------------- | ----------------------------- |
 * | `review` | The review's id     | The salted digest of the call |
 * | `tool`   | Empty               | Empty                         |
 * | `action` | The action's nonce  | Its fingerprint               |
 * | `pin`    | The server's name   | The digest of the definition  |
 */
export interface Subject {
  readonly kind: "review" | "tool" | "action" | "pin";
  readonly id: string;
  readonly agent: string;
  readonly tool: string;
  readonly digest: string;
}

/** A person's answer. */
export interface Answer {
  readonly approved: boolean;
  readonly reason?: string;
  /** How long the approved action may be repeated. Without it, the approval is for one call. */
  readonly for_secs?: number;
}

/** Who signs, in which store, and the sequence number of this answer among all of theirs. */
export interface Turn {
  readonly store: string;
  readonly approver: string;
  readonly seq: number;
}

/** All that a signature covers. */
export type Statement = Turn & Subject & Answer;

/** A statement with its signature. `key` is written as in the policy file. */
export interface SignedStatement {
  readonly statement: Statement;
  readonly key: string;
  readonly signature: string;
}

/** The exact text that is signed. It ignores any member that is not part of a statement. */
export function statementText(statement: Statement): string {
  const { store, approver, seq, kind, id, agent, tool, digest, approved, reason, for_secs } = statement;
  const signed = { store, approver, seq, kind, id, agent, tool, digest, approved, reason, for_secs };
  return `heddle-approval-v1\n${canonical(signed)}`;
}

/** The text that an approver signs to prove that they have a key. It can never be mistaken for a statement. */
export function proofText(approver: string, challenge: string): string {
  return `heddle-proof-v1\n${JSON.stringify([approver, challenge])}`;
}

/** The `challenge` to pass to WebAuthn, for a passkey to sign a text. */
export function passkeyChallenge(text: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(sha256(utf8ToBytes(text)));
}

/** The parts of a call that an approval covers. */
export interface Action {
  readonly agent_id: string;
  readonly tool: string;
  readonly dests: readonly string[];
  readonly cwd: string | null;
  /** The arguments in RFC 8785 form, or as they were sent if a number is past 2^53. */
  readonly arguments_json: string;
  /** The arguments that do not change what the call does, such as a description. An approval ignores them. */
  readonly incidental: readonly string[];
}

/** The text whose hash identifies an action. */
export function actionText({ agent_id, tool, dests, cwd, arguments_json: json, incidental }: Action): string {
  const head = JSON.stringify([agent_id, tool, dests, cwd]);
  if (incidental.length === 0) return head + json;
  const essential = (args: unknown) =>
    Object.fromEntries(Object.entries(args ?? {}).filter(([name]) => !incidental.includes(name)));
  const plain = essential(JSON.parse(json));
  return head + (hasInexactNumber(plain) ? JSON.stringify(essential(parseExact(json))) : canonical(plain));
}

/** What a signer needs to know of a review. */
export interface SignableReview extends Omit<Action, "arguments_json"> {
  readonly id: string;
  readonly salt: string;
  readonly call_digest: string;
  /** Null once the review has been answered, which erases the arguments. */
  readonly arguments_json: string | null;
  readonly answers: readonly { readonly by: string; readonly approved: boolean }[];
}

/**
 * Builds the statement for an answer to a review. The digest is computed from the call as it is displayed, so a server
 * cannot show one call and collect a signature for another. Once the arguments are erased, a person can only deny the
 * call or reverse their own denial, and that uses the stored digest.
 * @throws {Failure} `bad_request` for any other approval of a call that cannot be shown.
 */
export function reviewStatement(review: SignableReview, answer: Answer, turn: Turn): Statement {
  const { id, agent_id: agent, tool, salt, arguments_json } = review;
  const subject = { kind: "review", id, agent, tool } as const;
  if (arguments_json !== null) {
    const digest = `sha256:${hashOf(salt + hashOf(actionText({ ...review, arguments_json })))}`;
    return { ...turn, ...subject, digest, ...answer };
  }
  const denier = review.answers.find(({ approved }) => !approved)?.by;
  if (answer.approved && !review.answers.some(({ by, approved }) => by === turn.approver && !approved)) {
    const state = denier === undefined ? "approved" : `denied by ${denier}, and only they can reverse that`;
    throw new Failure("bad_request", `review '${id}' has already been ${state}`);
  }
  return { ...turn, ...subject, digest: review.call_digest, ...answer };
}

function hashOf(text: string): string {
  return bytesToHex(sha256(utf8ToBytes(text)));
}

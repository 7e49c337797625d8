// The signer's side of an approval, for a person whose key is a file.
import { sleep } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import type { SigningKey } from "../../seal/ed25519.ts";
import type { Gate } from "../admit/gate.ts";
import { nextTurn } from "../controls/approvers.ts";
import {
  type Answer,
  reviewStatement,
  type SignedStatement,
  type Statement,
  statementText,
  type Subject,
} from "../model/statement.ts";
import { Verified } from "../model/verified.ts";
import type { Answered, Desk } from "./desk.ts";
import type { ShownReview } from "./shown_review.ts";

/** How many times to sign again when the same person answers something else at the same moment. */
const MAX_ATTEMPTS = 20;
const MAX_BACKOFF_MS = 50;

/** An approver with their private key. */
export interface KeyHolder {
  readonly approver: string;
  readonly key: SigningKey;
}

/** Signs a statement. */
export async function signStatement(statement: Statement, key: SigningKey): Promise<SignedStatement> {
  return { statement, key: key.publicKey, signature: await key.sign(statementText(statement)) };
}

/** Signs the approval of each subject, for a control to check. Without a holder, it returns no signatures. */
export async function signApprovals(
  gate: Gate,
  holder: KeyHolder | undefined,
  subjects: readonly Subject[],
): Promise<Verified[]> {
  if (holder === undefined) return [];
  const turn = await gate.read((ledger) => nextTurn(ledger, holder.approver));
  return await Promise.all(
    subjects.map(async (subject, at) =>
      Verified.from(await signStatement({ ...turn, seq: turn.seq + at, ...subject, approved: true }, holder.key))
    ),
  );
}

/**
 * Submits one answer for all of the reviews that a person was shown, atomically. With `holder`, the answer is signed.
 */
export async function answerShown(
  desk: Desk,
  reviews: readonly ShownReview[],
  { answer, holder }: { answer: Answer; holder: KeyHolder | undefined },
): Promise<Answered[]> {
  if (holder === undefined) return await desk.submit(reviews.map(({ id }) => ({ id, ...answer })));
  for (let attempt = 1;; attempt++) {
    const { store, seq } = await desk.turn();
    const statements = reviews.map((review, at) =>
      reviewStatement(review, answer, { store, approver: holder.approver, seq: seq + at })
    );
    try {
      return await desk.submit(await Promise.all(statements.map((statement) => signStatement(statement, holder.key))));
    } catch (error) {
      if (!(error instanceof Failure && error.code === "conflict" && attempt < MAX_ATTEMPTS)) throw error;
      await sleep(Math.random() * MAX_BACKOFF_MS);
    }
  }
}

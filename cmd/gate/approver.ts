// What the verbs that answer for a person share: who signs, and where their reviews are.
import type { Gate } from "../../gate/admit/gate.ts";
import { nextTurn } from "../../gate/controls/approvers.ts";
import { noSuchReview } from "../../gate/controls/settle_review.ts";
import type { Answer, Subject } from "../../gate/model/statement.ts";
import { Verified } from "../../gate/model/verified.ts";
import { type Answered, type Desk, deskAt } from "../../gate/reviews/desk.ts";
import type { ShownReview } from "../../gate/reviews/shown_review.ts";
import { answerShown, type KeyHolder, signStatement } from "../../gate/reviews/sign_answers.ts";
import { print, printable } from "../../host/output.ts";
import { optional, text } from "../flags.ts";
import { UsageError } from "../verb.ts";
import { gateFlags, openGateFor } from "./common.ts";

/** The flag of a verb that an approver can sign. */
export const signerFlags = { as: optional(text("NAME", "Sign as this approver, with the key that `keys init` made")) };

/** The flags of a verb that an approver can also use through a sidecar. */
export const deskFlags = {
  ...signerFlags,
  serveSock: optional(text("ADDRESS", "With --as: go through the sidecar at this address, not to the store")),
  ...gateFlags,
};

/** The values of {@link deskFlags}. */
export interface DeskValues {
  as?: string;
  serveSock?: string;
  leaseTtlSecs?: number;
}

/** Opens the desk that a verb's flags name, with the key of whoever signs there. */
export async function openDesk(values: DeskValues): Promise<{ desk: Desk; holder?: KeyHolder } & AsyncDisposable> {
  const holder = await loadHolder(values.as);
  if (values.serveSock === undefined) {
    const gate = await openGateFor(values);
    const desk = deskAt(gate, holder && { approver: holder.approver, key: holder.key.publicKey });
    return { desk, holder, [Symbol.asyncDispose]: () => gate.close() };
  }
  if (holder === undefined) throw new UsageError("--serve-sock needs --as NAME");
  const desk = (await import("../../gate/adapters/sidecar/remote_desk.ts")).remoteDesk(values.serveSock, holder);
  return { desk, holder, [Symbol.asyncDispose]: desk[Symbol.asyncDispose] };
}

/** Gives one answer to several reviews, and prints the result. Whoever signs is first shown each call. */
export async function answerReviews(
  values: DeskValues,
  { ids, answer, name }: { ids: readonly string[]; answer: Answer; name: string },
): Promise<void> {
  await using opened = await openDesk(values);
  const { desk, holder } = opened;
  const { describeAnswered, describeReview } = await import("../../gate/reviews/describe_review.ts");
  const reviews: ShownReview[] = [];
  for (const id of new Set(ids)) {
    const review = await desk.review(id);
    if (review === undefined) throw noSuchReview(id);
    if (holder !== undefined) print(`${describeReview(review)}\n`);
    reviews.push(review);
  }
  const answered: Answered[] = await answerShown(desk, reviews, { answer, holder });
  for (const result of answered) print(printable(`${name} ${describeAnswered(result, answer)}`));
}

/** Signs the approval of each subject as `approver`. Without one, it returns no signatures. */
export async function signApprovals(
  gate: Gate,
  approver: string | undefined,
  subjects: readonly Subject[],
): Promise<Verified[]> {
  const holder = await loadHolder(approver);
  if (holder === undefined) return [];
  const turn = await gate.read((ledger) => nextTurn(ledger, holder.approver));
  return await Promise.all(
    subjects.map(async (subject, at) =>
      Verified.from(await signStatement({ ...turn, seq: turn.seq + at, ...subject, approved: true }, holder.key))
    ),
  );
}

async function loadHolder(approver: string | undefined): Promise<KeyHolder | undefined> {
  if (approver === undefined) return undefined;
  const { approverKey } = await import("../../app/approver_key.ts");
  return { approver, key: await approverKey(approver) };
}

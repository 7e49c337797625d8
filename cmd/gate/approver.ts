// Helpers for the commands that answer reviews: loading the approver's key, and reaching the store or a sidecar.
import type { Gate } from "../../gate/admit/gate.ts";
import { noSuchReview } from "../../gate/controls/settle_review.ts";
import type { Answer, Subject } from "../../gate/model/statement.ts";
import type { Verified } from "../../gate/model/verified.ts";
import { describeAnswered, describeReview } from "../../gate/reviews/describe_review.ts";
import { type Desk, deskAt } from "../../gate/reviews/desk.ts";
import type { ShownReview } from "../../gate/reviews/shown_review.ts";
import { answerShown, type KeyHolder, signApprovals } from "../../gate/reviews/sign_answers.ts";
import { print, printable } from "../../host/output.ts";
import { UsageError } from "../command.ts";
import type { DeskValues } from "./approver_flags.ts";
import { readGateFor } from "./common.ts";

/**
 * Opens the review desk that a command's flags name, with the approver's key if there is one. A missing store reads as
 * empty, unless `needsStore` is set, as for a command that waits for new reviews.
 */
export async function openDesk(
  values: DeskValues,
  { needsStore = false } = {},
): Promise<{ desk: Desk; holder?: KeyHolder } & AsyncDisposable> {
  const holder = await loadHolder(values.as);
  if (values.serveSock === undefined) {
    const gate = await readGateFor(values, { orEmpty: !needsStore });
    const desk = deskAt(gate, holder && { approver: holder.approver, key: holder.key.publicKey });
    return { desk, holder, [Symbol.asyncDispose]: () => gate.close() };
  }
  if (holder === undefined) throw new UsageError("--serve-sock needs --as NAME");
  const desk = (await import("../../gate/adapters/sidecar/remote_desk.ts")).remoteDesk(values.serveSock, holder);
  return { desk, holder, [Symbol.asyncDispose]: desk[Symbol.asyncDispose] };
}

/** Applies one answer to several reviews, and prints the results. An approver who signs is first shown each call. */
export async function answerReviews(
  values: DeskValues,
  { ids, answer, name }: { ids: readonly string[]; answer: Answer; name: string },
): Promise<void> {
  await using opened = await openDesk(values);
  const { desk, holder } = opened;
  const reviews: ShownReview[] = [];
  for (const id of new Set(ids)) {
    const review = await desk.review(id);
    if (review === undefined) throw noSuchReview(id);
    if (holder !== undefined) print(`${describeReview(review)}\n`);
    reviews.push(review);
  }
  const answered = await answerShown(desk, reviews, { answer, holder });
  for (const result of answered) print(printable(`${name} ${describeAnswered(result, answer)}`));
}

/** Signs the approval of each subject as `approver`. Without one, it returns no signatures. */
export async function signAs(gate: Gate, approver: string | undefined, subjects: Subject[]): Promise<Verified[]> {
  return await signApprovals(gate, await loadHolder(approver), subjects);
}

/** Loads an approver's key, if one is named. The workflow engine's key files are looked for only when someone signs. */
async function loadHolder(approver: string | undefined): Promise<KeyHolder | undefined> {
  return approver === undefined ? undefined : await (await import("../../app/approver_key.ts")).keyHolder(approver);
}

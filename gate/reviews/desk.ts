// Everything that a person does with reviews. The command line, the sidecar and the console all go through a desk.
import { Failure } from "../../host/failure.ts";
import type { Gate } from "../admit/gate.ts";
import { actAs, nextTurn, type Person } from "../controls/approvers.ts";
import { settleReview } from "../controls/settle_review.ts";
import { pause } from "../controls/stop.ts";
import type { Need } from "../model/quorum.ts";
import type { Review } from "../model/rows.ts";
import type { Answer, SignedStatement, Turn } from "../model/statement.ts";
import { Verified } from "../model/verified.ts";
import type { Operation } from "../store/store.ts";
import { pendingIds } from "./pending_reviews.ts";
import { type ShownReview, shownReview } from "./shown_review.ts";

/** The most reviews that can be answered together. */
export const MAX_ANSWERS = 1000;

/** An answer to one review: an approver's signed statement, or an operator's unsigned answer. */
export type Submission = SignedStatement | (Answer & { readonly id: string });

/** The state of a review after an answer. */
export interface Answered {
  readonly id: string;
  readonly agent_id: string;
  readonly tool: string;
  /** After `withdrawn`, a denial is gone, and the agent's next call opens a new review. */
  readonly state: Review["state"] | "withdrawn";
  /** Who must still sign. */
  readonly needed: readonly Need[];
  /** When an approval that covers repeats ends. */
  readonly lasts_until?: number;
}

/** One person's access to reviews. Everything that goes in or out is plain data. */
export interface Desk {
  /** The ids of the pending reviews, oldest first. With `answered`, also those whose answer is still in force. */
  ids(query?: { agent?: string; answered?: boolean }): Promise<string[]>;
  /** One review, unless it has been used or has lapsed. */
  review(id: string): Promise<ShownReview | undefined>;
  /** Returns the fields for this approver's next statement. Each further statement in a submission adds 1 to `seq`. */
  turn(): Promise<Turn>;
  /** Records all of these answers, or none. */
  submit(answers: readonly Submission[]): Promise<Answered[]>;
  pause(agentId: string): Promise<void>;
}

/**
 * Returns the desk of an operator, or of an approver who has proved their key. That key is looked up in the policy at
 * each request, so removing it takes effect at once. An approver must sign every answer, even a denial.
 */
export function deskAt(gate: Gate, person?: Person): Desk {
  const asPerson = <T>(operation: Operation<T>): Operation<T> => (ledger) => {
    if (person !== undefined) actAs(ledger, person);
    return operation(ledger);
  };
  async function verify(given: Submission): Promise<[id: string, answer: Answer, verified?: Verified]> {
    if (person === undefined && !("statement" in given)) return [given.id, given];
    const verified = await Verified.from(given);
    return [verified.signed.statement.id, verified.signed.statement, verified];
  }
  return {
    async ids({ agent, answered } = {}) {
      await gate.read(asPerson(() => {}));
      return await pendingIds(gate, agent, { answered });
    },
    review: (id) => gate.read(asPerson((ledger) => shownReview(ledger, id))),
    async turn() {
      if (person === undefined) throw new Failure("bad_request", "only an approver can sign an answer");
      return await gate.read(asPerson((ledger) => nextTurn(ledger, person.approver)));
    },
    async submit(submissions) {
      if (submissions.length > MAX_ANSWERS) throw new Failure("bad_request", `answer at most ${MAX_ANSWERS} at once`);
      const answers = await Promise.all(submissions.map(verify));
      return await gate.control(asPerson((ledger) =>
        answers.map((answer) => {
          const { id, agentId, tool, state, lastsUnder, expiresAt } = settleReview(ledger, ...answer);
          const needed = shownReview(ledger, id)?.needed ?? [];
          return { id, agent_id: agentId, tool, state, needed, lasts_until: lastsUnder ? expiresAt : undefined };
        })
      ));
    },
    pause: (agentId) => gate.control(asPerson((ledger) => pause(ledger, agentId))),
  };
}

/** The reviews at a desk, oldest first, with one call's arguments in memory at a time. */
export async function* reviewsAt(desk: Desk, query?: Parameters<Desk["ids"]>[0]): AsyncGenerator<ShownReview> {
  for (const id of await desk.ids(query)) {
    const review = await desk.review(id);
    if (review !== undefined && (query?.answered || review.state === "pending")) yield review;
  }
}

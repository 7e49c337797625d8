import type { Gate } from "../../gate/admit/gate.ts";
import { POLICY_ROW } from "../../gate/model/rows.ts";
import type { Desk } from "../../gate/reviews/desk.ts";
import type { ShownReview } from "../../gate/reviews/shown_review.ts";
import { isObject, parseExact } from "../../seal/json.ts";
import { argumentsInWords } from "../timeline/words.ts";

/** The most waiting reviews, and the most answered ones, that are listed. */
const MAX_LISTED = 200;
const MAX_SUBJECT_CHARS = 160;

/** A summary of a review, for one row of the inbox. Approvers sign the full review, never this summary. */
export interface InboxItem
  extends Pick<ShownReview, "id" | "state" | "agent_id" | "tool" | "created_at" | "needed" | "lasting"> {
  readonly subject: string;
  readonly move?: { readonly run: string; readonly step: string };
}

/** Lists reviews. A call's arguments can be large, so they are read again only when its review has changed. */
export class Inbox {
  readonly #gate: Gate;
  #known = new Map<string, { stamp: string; item: InboxItem }>();

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  /** Returns the oldest waiting reviews, the latest answers still in force, and the total number waiting. */
  async list(desk: Desk): Promise<{ waiting: InboxItem[]; answered: InboxItem[]; total: number }> {
    const ids = await desk.ids({ answered: true });
    const { reviews, policy } = await this.#gate.read((ledger) => ({
      reviews: ids.flatMap((id) => ledger.get("review", id) ?? []),
      policy: ledger.get("policy", POLICY_ROW)?.digest,
    }));
    const { waiting = [], answered = [] } = Object.groupBy(
      reviews,
      ({ state }) => state === "pending" ? "waiting" : "answered",
    );
    const known = new Map<string, { stamp: string; item: InboxItem }>();
    for (const { id, state, answers, move } of [...waiting.slice(0, MAX_LISTED), ...answered.slice(-MAX_LISTED)]) {
      const stamp = JSON.stringify([policy, state, answers]);
      const old = this.#known.get(id);
      const item = old?.stamp === stamp ? old.item : itemOf(await desk.review(id), move);
      if (item !== undefined) known.set(id, { stamp, item });
    }
    this.#known = known;
    const items = Array.from(known.values(), ({ item }) => item);
    return {
      waiting: items.filter(({ state }) => state === "pending"),
      answered: items.filter(({ state }) => state !== "pending").reverse(),
      total: waiting.length,
    };
  }
}

function itemOf(review: ShownReview | undefined, move: InboxItem["move"]): InboxItem | undefined {
  if (review === undefined) return undefined;
  const { id, state, agent_id, tool, created_at, needed, lasting } = review;
  const args = parseExact(review.arguments_json ?? "null");
  const words = move ? `run ${move.run}` : isObject(args) ? argumentsInWords(args) : "";
  // Drop the secondary arguments, such as a file's new text, which follow two spaces.
  const [subject = ""] = words.slice(0, MAX_SUBJECT_CHARS).split(/ {2}(?=\w+=)/);
  return { id, state, agent_id, tool, created_at, needed, lasting, subject: subject.replace(/\s+/g, " "), move };
}

import { isoSecond } from "../../host/clock.ts";
import { visible } from "../../host/output.ts";
import { describeNeeds } from "../model/quorum.ts";
import type { Answer } from "../model/statement.ts";
import type { Answered } from "./desk.ts";
import { type DiffLine, viewOf } from "./review_view.ts";
import type { ShownReview } from "./shown_review.ts";

const NAME_WIDTH = 10;
const BOLD = 1;
const COLOURS: Record<DiffLine["sign"], number | undefined> = { "+": 32, "-": 31, "@": 36, " ": undefined };

/**
 * Formats a whole call for a person to review: its command or path first, and an edit as a diff. Nothing is cut, no
 * character can hide or move another, and each line of an agent's text is marked, so that it cannot be mistaken for a
 * field.
 */
export function describeReview(
  review: ShownReview,
  hasColour: boolean = Deno.stdout.isTerminal() && !Deno.noColor,
): string {
  const { id, agent_id, tool, dests, cwd, rule, reason, expires_at, needed } = review;
  const { headline, diff, rest, incidental } = viewOf(review);
  const paint = (text: string, code?: number): string => {
    const shown = text.split("\t").map(visible).join("\t");
    return hasColour && code !== undefined ? `\x1b[${code}m${shown}\x1b[0m` : shown;
  };
  const field = (name: string, value: string, code?: number): string =>
    `  ${name.padEnd(NAME_WIDTH)} ${paint(value, code)}`;
  const [first, ...more] = headline?.text.split("\n") ?? [];
  const isAllShown = (headline !== undefined || diff.length > 0) && Object.keys(rest).length === 0;
  const [opening = "", ...members] = review.arguments_json === null
    ? ["erased when the review was answered"]
    : review.arguments_json === "null"
    ? ["none sent"]
    : JSON.stringify(rest, null, 2).split("\n");
  return [
    paint(`${id}: ${agent_id} asks to call ${tool}`),
    ...headline ? [field(headline.name.replace(/.*path$/i, "path"), first ?? "", BOLD)] : [],
    ...more.map((line) => field("|".padStart(NAME_WIDTH), line, BOLD)),
    ...review.effects.map((effect) => field("effect", effect)),
    ...diff.map(({ sign, text }) => `  ${"|".padStart(NAME_WIDTH)} ${paint(`${sign} ${text}`, COLOURS[sign])}`),
    ...isAllShown ? [] : [field("arguments", opening), ...members.map((line) => `  ${paint(line)}`)],
    ...Object.keys(incidental).length > 0 ? [field("ignored", JSON.stringify(incidental))] : [],
    ...dests.map((dest) => field("dest", JSON.stringify(dest))),
    ...cwd === null ? [] : [field("directory", JSON.stringify(cwd))],
    field("rule", `${rule}: ${reason}`),
    ...review.answers.map(({ by, approved, reason }) =>
      field(approved ? "approved" : "denied", `by ${by}${reason ? `: ${reason}` : ""}`)
    ),
    ...needed.length > 0 ? [field("needs", describeNeeds(needed))] : [],
    field(review.lasting ? "repeats" : "lapses", `${review.lasting ? "until " : ""}${isoSecond(expires_at * 1000)}`),
  ].join("\n");
}

/** Describes the result of an answer in one line. */
export function describeAnswered({ id, agent_id, tool, state, needed, lasts_until }: Answered, answer: Answer): string {
  const review = `${id} agent=${agent_id} tool=${tool}`;
  if (state === "pending") return `signed ${review}; it still needs ${describeNeeds(needed)}`;
  if (state === "withdrawn") return `withdrew your denial of ${review}; the agent's next call opens a new review`;
  if (state === "denied" && answer.approved) {
    return `withdrew your denial of ${review}; another person's denial still applies`;
  }
  return `${state} ${review}${lasts_until === undefined ? "" : ` until=${isoSecond(lasts_until * 1000)}`}`;
}

import { parseDurationSecs, sleep } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { printable } from "../../host/output.ts";
import type { Answer } from "../model/statement.ts";
import { describeAnswered, describeReview } from "./describe_review.ts";
import type { Desk } from "./desk.ts";
import type { ShownReview } from "./shown_review.ts";
import { answerShown, type KeyHolder } from "./sign_answers.ts";

const POLL_MS = 200;
/** Long enough for lines that were typed ahead to arrive, and be dropped. */
const DRAIN_MS = 100;
const OTHER_CHOICES = "d [reason] denies, s skips, q quits";

/** The person's side of the inbox. */
export interface Terminal {
  input: ReadableStream<string>;
  write(text: string): void;
}

/** Whose inbox it is, and which agent's calls it shows. */
export interface InboxOptions {
  readonly holder?: KeyHolder;
  readonly agent?: string;
}

/** Shows each pending review that this person can answer, and new ones as they come, until the person quits. */
export async function inbox(desk: Desk, terminal: Terminal, { holder, agent }: InboxOptions): Promise<void> {
  const keyboard = new Keyboard(terminal.input);
  const seen = new Set<string>();
  for (let isIdle = false; !keyboard.hasQuit;) {
    const ids = (await desk.ids({ agent })).filter((id) => !seen.has(id));
    const [id] = ids;
    if (id === undefined && !isIdle) terminal.write("Nothing new to review. Waiting for calls; q quits.\n");
    isIdle = id === undefined;
    await sleep(isIdle ? POLL_MS : DRAIN_MS);
    if (id === undefined || keyboard.hasQuit) continue;
    seen.add(id);
    const review = await desk.review(id);
    if (review?.state !== "pending" || (holder !== undefined && !awaits(review, holder.approver))) continue;
    terminal.write(`\n${describeReview(review)}\n`);
    const choices = `a approves, ${review.once === null ? "f 1h for an hour, " : ""}${OTHER_CHOICES}`;
    const answer = await ask(keyboard, terminal, `${id} (${review.tool}, 1 of ${ids.length}): ${choices} > `, review);
    if (answer !== undefined) terminal.write(`${printable(await settle(desk, review, { answer, holder }))}\n`);
  }
}

function awaits({ answers, needed }: ShownReview, approver: string): boolean {
  return !answers.some(({ by }) => by === approver) && needed.some(({ by }) => by?.includes(approver) ?? true);
}

async function ask(
  keyboard: Keyboard,
  terminal: Terminal,
  question: string,
  { once }: ShownReview,
): Promise<Answer | undefined> {
  for (;;) {
    terminal.write(question);
    const line = await keyboard.nextLine();
    if (line === undefined || /^(s|skip)$/i.test(line)) return undefined;
    // A reason needs a colon, since a sentence such as "a bad idea" must not approve.
    const [isApproval, why] = /^(?:a|approve|y|yes)(?::\s*(.+))?$/i.exec(line) ?? [];
    if (isApproval) return { approved: true, reason: why };
    const [isDenial, whyNot] = /^(?:d|deny|n|no)(?:\s+(.+))?$/i.exec(line) ?? [];
    if (isDenial) return { approved: false, reason: whyNot };
    const [, duration = "", reason] = /^(?:f|for)\s+(\w+)(?::\s*(.+))?$/i.exec(line) ?? [];
    const for_secs = parseDurationSecs(duration);
    if (for_secs !== undefined && once === null) return { approved: true, reason, for_secs };
    if (for_secs !== undefined) terminal.write(`It can only be approved once, since ${printable(once ?? "")}.\n`);
  }
}

/**
 * Submits an answer, and returns the line to show. If the review was settled elsewhere meanwhile, the answer fails, and
 * is never applied to the next review.
 */
async function settle(desk: Desk, review: ShownReview, given: Parameters<typeof answerShown>[2]): Promise<string> {
  try {
    return (await answerShown(desk, [review], given)).map((result) => describeAnswered(result, given.answer)).join();
  } catch (error) {
    if (error instanceof Failure && error.code !== "store_unavailable") return error.message;
    throw error;
  }
}

/** Reads input continuously, and drops lines typed while no question is open, so that nobody approves a call unseen. */
class Keyboard {
  hasQuit = false;
  #listener: ((line: string | undefined) => void) | undefined;

  constructor(input: ReadableStream<string>) {
    this.#listen(input).catch(() => {}).finally(() => {
      this.hasQuit = true;
      this.#listener?.(undefined);
    });
  }

  /** Returns the next line, or undefined once the person has quit. */
  nextLine(): Promise<string | undefined> {
    return new Promise((resolve) => this.hasQuit ? resolve(undefined) : this.#listener = resolve);
  }

  async #listen(input: ReadableStream<string>): Promise<void> {
    let partial = "";
    for await (const text of input.values({ preventCancel: true })) {
      const lines = (partial + text).split("\n");
      partial = lines.pop() ?? "";
      for (const line of lines) {
        if (/^(q|quit)$/i.test(line.trim())) return;
        this.#listener?.(line.trim());
        this.#listener = undefined;
      }
    }
  }
}

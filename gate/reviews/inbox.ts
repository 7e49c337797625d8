import { sleep } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import type { Gate } from "../admit/gate.ts";
import { settleReview } from "../controls/reviews.ts";
import { describeReview } from "./describe_review.ts";
import { pendingIds, type PendingReview, pendingReview } from "./pending_reviews.ts";

const POLL_MS = 200;
/** Long enough for lines that were typed ahead to arrive, and be dropped. */
const DRAIN_MS = 100;
const CHOICES = "a approves, d [reason] denies, s skips, q quits";

/** The person's side of the inbox. */
export interface Terminal {
  input: ReadableStream<string>;
  write(text: string): void;
}

/** Shows each pending review in turn, and new ones as they come, until the person quits. */
export async function inbox(gate: Gate, terminal: Terminal, agentId?: string): Promise<void> {
  const keyboard = new Keyboard(terminal.input);
  const seen = new Set<string>();
  for (let isIdle = false; !keyboard.hasQuit;) {
    const ids = (await pendingIds(gate, agentId)).filter((id) => !seen.has(id));
    const [id] = ids;
    if (id === undefined && !isIdle) terminal.write("Nothing new to review. Waiting for calls; q quits.\n");
    isIdle = id === undefined;
    await sleep(isIdle ? POLL_MS : DRAIN_MS);
    const review = id === undefined ? undefined : await gate.read((ledger) => pendingReview(ledger, id));
    if (review === undefined || keyboard.hasQuit) continue;
    seen.add(review.id);
    terminal.write(`\n${describeReview(review)}\n`);
    const answer = await ask(keyboard, terminal, `${review.id} (${review.tool}, 1 of ${ids.length}): ${CHOICES} > `);
    if (answer !== undefined) terminal.write(`${await settle(gate, review, answer)}\n`);
  }
}

interface Answer {
  approved: boolean;
  reason?: string;
}

async function ask(keyboard: Keyboard, terminal: Terminal, question: string): Promise<Answer | undefined> {
  for (;;) {
    terminal.write(question);
    const line = await keyboard.nextLine();
    if (line === undefined || /^(s|skip)$/i.test(line)) return undefined;
    if (/^(a|approve|y|yes)$/i.test(line)) return { approved: true };
    const denial = /^(?:d|deny|n|no)(?:\s+(.+))?$/i.exec(line);
    if (denial !== null) return { approved: false, reason: denial[1] };
  }
}

/** A review that was settled elsewhere keeps its prompt, so that an answer can never land on the next one. */
async function settle(gate: Gate, { id }: PendingReview, answer: Answer): Promise<string> {
  try {
    return `${(await gate.control((ledger) => settleReview(ledger, id, answer))).state} ${id}`;
  } catch (error) {
    if (error instanceof Failure && error.code !== "store_unavailable") return error.message;
    throw error;
  }
}

/** Reads all the time, and drops a line that answers no question: nobody can approve what they have not been shown. */
class Keyboard {
  hasQuit = false;
  #listener: ((line: string | undefined) => void) | undefined;

  constructor(input: ReadableStream<string>) {
    this.#listen(input).catch(() => {}).finally(() => {
      this.hasQuit = true;
      this.#listener?.(undefined);
    });
  }

  /** Gives nothing once the person has quit. */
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

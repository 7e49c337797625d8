import { sleep } from "../../host/clock.ts";
import { messageOf } from "../../host/failure.ts";
import { printable, warn } from "../../host/output.ts";
import { endGroup, spawnGroup } from "../../host/process_group.ts";
import type { Gate } from "../admit/gate.ts";
import { POLICY_ROW } from "../model/rows.ts";
import { consoleOrigin } from "./console_address.ts";
import { pendingReview } from "./pending_reviews.ts";

/** How long the command may run, if this process lasts that long. */
const RUN_MS = 30_000;
const GRACE_MS = 1000;
/** How long a verdict waits for the command to take input that does not fit in a pipe. */
const FEED_MS = 500;
const MAX_RUNNING = 256;

let running = 0;

/**
 * Starts the policy's `notify` command with a review on its standard input. It resolves once the command has the review,
 * so that a process which ends with its verdict loses no notice. It never rejects: a failure is a line on stderr.
 */
export async function notify(gate: Gate, reviewId: string): Promise<void> {
  const complain = (error: unknown): void =>
    warn(`heddle: notify failed for ${reviewId}: ${printable(messageOf(error))}`);
  try {
    const { argv, review } = await gate.read((ledger) => {
      const argv = ledger.get("policy", POLICY_ROW)?.notify;
      return { argv, review: argv && pendingReview(ledger, reviewId) };
    });
    if (argv === undefined || review === undefined) return;
    if (running >= MAX_RUNNING) throw new Error(`${MAX_RUNNING} commands are still running`);
    const origin = consoleOrigin();
    const link = origin && `${origin}/#/inbox/${reviewId}`;
    // This process may share its directory with the agent, and its streams with the agent's host.
    const child = spawnGroup(argv, { cwd: "/", stdin: "piped", stdout: "null", stderr: "null" });
    supervise(child).catch(complain);
    await feed(child, `${JSON.stringify({ ...review, link })}\n`);
  } catch (error) {
    complain(error);
  }
}

async function feed(child: Deno.ChildProcess, text: string): Promise<void> {
  const done = new AbortController();
  // A command need not read its input.
  new Blob([text]).stream().pipeTo(child.stdin).catch(() => {}).finally(() => done.abort());
  await sleep(FEED_MS, done.signal);
}

async function supervise(child: Deno.ChildProcess): Promise<void> {
  running++;
  const timer = setTimeout(() => endGroup(child, GRACE_MS), RUN_MS);
  Deno.unrefTimer(timer);
  child.unref();
  const { success, code, signal } = await child.status;
  clearTimeout(timer);
  running--;
  if (!success) throw new Error(signal === null ? `the command exited ${code}` : `the command was ended by ${signal}`);
}

import { messageOf } from "../../../host/failure.ts";
import { exactMember, hasInexactNumber, type Json, sortedJson } from "../../../seal/json.ts";
import { sha256Hex } from "../../../seal/sha256.ts";
import type { Admitter, Outcome } from "../../model/call.ts";
import type { Frame } from "./frame.ts";
import { note } from "./gating.ts";

/** How long a client has to send the input that a server asked for. After that, the call needs a new admission. */
const ROUND_MS = 15 * 60_000;
const MAX_ROUNDS = 1024;

/** Returns a hash of a call's tool and arguments, which identifies the call across its rounds. */
export function actionOf({ params, text }: Frame): string {
  const { name, arguments: args = {} } = params;
  return sha256Hex(`${name} ${hasInexactNumber(args) ? exactMember(text, ["params", "arguments"]) : sortedJson(args)}`);
}

/** Admitted calls, from when they are forwarded until their outcome is durable. */
export class OpenCalls {
  readonly #gate: Admitter;
  /** Calls that a server has sent back for more input, oldest first. */
  readonly #rounds = new Map<string, { key: string; untilMs: number }>();
  #reporting = 0;
  #onReported: (() => void) | undefined;

  constructor(gate: Admitter) {
    this.#gate = gate;
  }

  /** Records how a call ended, without making anyone wait for it. */
  end(callId: string | undefined, outcome: Outcome): void {
    if (callId === undefined) return;
    const done = (): void => void (--this.#reporting === 0 && this.#onReported?.());
    this.#reporting++;
    this.#gate.reportOutcome(callId, outcome).then(done, (error) => {
      note(`the outcome of call ${callId} was not recorded: ${messageOf(error)}`);
      done();
    });
  }

  /** Lets one later request continue a call, if it has the same action and echoes the server's state. */
  expectRound(callId: string, action: string, state: Json | undefined): void {
    for (const [oldId, { untilMs }] of this.#rounds) {
      if (this.#rounds.size < MAX_ROUNDS && Date.now() < untilMs) break;
      this.#rounds.delete(oldId);
      this.end(oldId, "cancelled");
    }
    this.#rounds.set(callId, { key: roundKey(action, state), untilMs: Date.now() + ROUND_MS });
  }

  /** Returns the id of the waiting call that a request continues, if any, and removes it so that it is used once. */
  takeRound(action: string, state: Json | undefined): string | undefined {
    const wanted = roundKey(action, state);
    for (const [callId, { key, untilMs }] of this.#rounds) {
      if (key === wanted && Date.now() < untilMs && this.#rounds.delete(callId)) return callId;
    }
    return undefined;
  }

  /** Cancels the calls that wait for a round, and resolves once every outcome has been recorded. */
  async close(): Promise<void> {
    for (const callId of this.#rounds.keys()) this.end(callId, "cancelled");
    this.#rounds.clear();
    if (this.#reporting > 0) await new Promise<void>((resolve) => this.#onReported = resolve);
  }
}

function roundKey(action: string, state: Json | undefined): string {
  return sha256Hex(action + JSON.stringify(state ?? null));
}

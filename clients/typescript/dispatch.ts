// Runs a body behind a gate. The sidecar client, the adapters and the embedded library all come through here.
import { type Action, copyAction } from "./action.ts";
import {
  type Allow,
  type CallOptions,
  type Channel,
  type Decision,
  type Denial,
  failed,
  type HoldOptions,
  type Outcome,
} from "./call.ts";

/** The result of dispatching a call. */
export type Dispatched<Result> =
  | { readonly executed: true; readonly decision: Allow; readonly result: Result }
  | { readonly executed: false; readonly decision: Denial; readonly result?: undefined };

/** The ways to run a body behind a gate. What the body throws passes through, and so does the reason of an abort. */
export interface Dispatcher {
  /** Admits a call, runs `body` if it is allowed, and reports how it ended. A string for `options` is the `dest`. */
  dispatch<Result>(
    agentId: string,
    tool: string,
    body: () => Result,
    options?: string | null | CallOptions,
  ): Promise<Dispatched<Awaited<Result>>>;
  /** The same for an approved exact action. `body` gets a copy of the arguments that were admitted. */
  dispatchAction<Arguments, Result>(
    action: Action<Arguments>,
    body: (args: Arguments) => Result,
    options?: HoldOptions,
  ): Promise<Dispatched<Awaited<Result>>>;
}

/** Builds the dispatch functions over a gate. */
export function dispatcherOver(gate: Channel): Dispatcher {
  const dispatch: Dispatcher["dispatch"] = async (agentId, tool, body, given) => {
    requireFunction(body);
    const options = typeof given === "object" && given !== null ? given : { dest: given };
    const decision = await gate.admitCall(agentId, tool, options);
    if (options.signal?.aborted) await withdraw(gate, decision, options.signal);
    if (decision.decision !== "allow") return { executed: false, decision };
    let outcome: Outcome = "ok";
    try {
      return { executed: true, decision, result: await body() };
    } catch (error) {
      outcome = outcomeOfFailure(options.signal);
      throw error;
    } finally {
      await gate.reportOutcome(decision.call_id, outcome);
    }
  };
  return {
    dispatch,
    async dispatchAction(given, body, options) {
      requireFunction(body);
      let action: typeof given;
      try {
        action = copyAction(given);
      } catch (error) {
        return { executed: false, decision: failed("bad_request", error) };
      }
      const { agent_id, tool, dest, arguments: args, nonce, expires_at } = action;
      const call = { ...options, dest, arguments: Object(args), grant: { nonce, expires_at } };
      return await dispatch(agent_id, tool, () => body(args), call);
    },
  };
}

/**
 * Abandons an aborted call by throwing the abort's reason. If the call was just allowed, it is reported as cancelled.
 */
export async function withdraw(gate: Channel, decision: Decision, signal: AbortSignal): Promise<never> {
  if (decision.decision === "allow") await gate.reportOutcome(decision.call_id, "cancelled");
  throw signal.reason;
}

/** Returns the outcome of a body that threw. */
export function outcomeOfFailure(signal: AbortSignal | undefined): Outcome {
  return signal?.aborted ? "cancelled" : "error";
}

/** Refuses a body that could not be run, before an approval is spent on it. */
export function requireFunction(body: unknown): void {
  if (typeof body !== "function") {
    throw new TypeError("the body must be a function, which the gate calls once it allows");
  }
}

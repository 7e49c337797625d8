/**
 * A client of Heddle's sidecar, for Node 20 and later and for Deno. It reads the environment on every call.
 * @module
 */
import type { Channel } from "./call.ts";
import { type Dispatcher, dispatcherOver } from "./dispatch.ts";
import { sidecar } from "./sidecar.ts";

export { type Action, fingerprint, prepareAction } from "./action.ts";
export type * from "./call.ts";
export * from "./deadbolt_calls.ts";
export { denialCode, Denied } from "./denied.ts";
export type { Dispatched } from "./dispatch.ts";
export { protect, type Protection } from "./protect.ts";
export { sockPath } from "./request.ts";
export type { RunState } from "./run_state.ts";
export * from "./runs.ts";

const dispatcher = dispatcherOver(sidecar);

/** Admits a call, runs `body` if it is allowed, and reports how it ended. */
export const dispatch: Dispatcher["dispatch"] = dispatcher.dispatch;

/** The same for an approved exact action. `body` gets a copy of the arguments that were admitted. */
export const dispatchAction: Dispatcher["dispatchAction"] = dispatcher.dispatchAction;

/** Asks the gate to admit a call that runs elsewhere. It is the first half of {@link dispatch}. */
export const admitCall: Channel["admitCall"] = sidecar.admitCall;

/** Reports how an admitted call ended. It is the second half of {@link dispatch}. */
export const reportOutcome: Channel["reportOutcome"] = sidecar.reportOutcome;

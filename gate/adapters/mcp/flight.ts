import type { Json } from "../../../seal/json.ts";
import { exactId, type Frame, type Id, modernVersion } from "./frame.ts";
import type { Judged } from "./judge_request.ts";
import { actionOf } from "./open_calls.ts";
import type { Refused } from "./refusals.ts";

/** Requests that move no data and start no work, so that a stopped agent's host can still connect and say why. */
const FREE_METHODS = new Set([
  "initialize",
  "ping",
  "server/discover",
  "logging/setLevel",
  "tools/list",
  "prompts/list",
  "resources/list",
  "resources/templates/list",
  "resources/unsubscribe",
  "subscriptions/listen",
  "tasks/cancel",
]);

/** A client's request that has not been answered. It keeps none of the arguments, which may be large. */
export interface Flight extends Refused, Pick<Judged, "action"> {
  readonly id: Id;
  readonly method: string;
  /** Whether the gate decides it, and a kill ends it. Any method that is not known to be harmless is gated. */
  readonly isGated: boolean;
  readonly isFirstPage: boolean;
  readonly taskId: Json | undefined;
  /** The `_meta` of a modern request. */
  readonly meta: Json | undefined;
  isSent: boolean;
  callId: string | undefined;
  /** Set while it waits for a person. */
  held: AbortController | undefined;
}

/** Creates the record that tracks a request until it is answered. */
export function flightOf(frame: Frame, id: Id, method: string): Flight {
  const { params } = frame;
  const isModern = modernVersion(frame) !== undefined;
  const isCall = method === "tools/call";
  return {
    id,
    method,
    exactId: exactId(frame),
    isModern,
    wantsToolResult: isCall && params.task === undefined,
    isGated: !FREE_METHODS.has(method),
    isFirstPage: (params.cursor ?? null) === null,
    action: isCall && isModern ? actionOf(frame) : undefined,
    taskId: params.taskId,
    meta: isModern ? params._meta : undefined,
    isSent: false,
    callId: undefined,
    held: undefined,
  };
}

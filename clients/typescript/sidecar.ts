import { type Channel, type Decision, type DenyCode, failed } from "./call.ts";
import { copyArguments } from "./copy_arguments.ts";
import { type Reply, request, tell } from "./request.ts";

/** The deny code for each HTTP status with which the sidecar rejects a request. */
export const REFUSALS: Record<number, DenyCode> = {
  400: "bad_request",
  401: "unauthorized",
  403: "forbidden",
  413: "bad_request",
};

/** The gate behind the sidecar that the environment names. */
export const sidecar: Channel = {
  async admitCall(agentId, tool, options = {}) {
    const { dest, cwd, grant, waitSecs } = options;
    let args: object | undefined;
    try {
      args = options.arguments === undefined ? undefined : copyArguments(options.arguments);
    } catch (error) {
      return failed("bad_request", error);
    }
    const call = { agent_id: agentId, tool, dest, arguments: args, cwd, grant, wait_secs: waitSecs };
    return decisionOf(await request("/calls", call, options));
  },
  reportOutcome: (callId, outcome) => tell(`/calls/${encodeURIComponent(callId)}/outcome`, { outcome }),
};

/** Converts a reply to a decision. Anything but a well-formed allow with status 200 is a denial. */
function decisionOf({ status, body, reason }: Reply): Decision {
  const has = (key: string): boolean => typeof body[key] === "string";
  const allows = body.decision === "allow" && status === 200 && has("call_id") && body.code === undefined;
  const denies = body.decision === "deny" && has("code") && has("rule") && has("reason");
  // `allows` and `denies` check the required fields of `Allow` and `Denial`.
  if (allows || denies) return body as unknown as Decision;
  return failed(
    REFUSALS[status] ?? "store_unavailable",
    status === 200 ? "the sidecar's reply is not a decision" : reason,
  );
}

import { type CallOptions, type Channel, type Decision, failed } from "../../clients/typescript/call.ts";
import { copyArguments } from "../../clients/typescript/copy_arguments.ts";
import { dispatcherOver } from "../../clients/typescript/dispatch.ts";
import { protect } from "../../clients/typescript/protect.ts";
import { verdictToWire } from "../../gate/adapters/sidecar/wire.ts";
import type { Gate } from "../../gate/admit/gate.ts";
import { type Call, MAX_WAIT_SECS, OUTCOMES } from "../../gate/model/call.ts";
import type { Verdict } from "../../gate/model/verdict.ts";
import { reportFailure, startServiceLog } from "../../host/failure_log.ts";
import type { Env } from "../../host/paths.ts";
import { openGate } from "../open_gate.ts";
import { controlsOver } from "./controls_over.ts";
import type { EmbeddedGate } from "./embedded_gate.ts";

/** Opens the gate, and wraps it in the library's API. */
export async function openEmbeddedGate(env: Env): Promise<EmbeddedGate> {
  const gate = await openGate({}, { env });
  startServiceLog();
  const channel = channelOver(gate);
  return {
    ...channel,
    ...dispatcherOver(channel),
    ...controlsOver(gate, env),
    protect: (body, protection) => protect(body, { ...protection, gate: channel }),
    check: (agentId, tool, options = {}) => decide({ agentId, tool, options }, (call) => gate.check(call)),
    close: () => gate.close(),
    [Symbol.asyncDispose]: () => gate.close(),
  };
}

function channelOver(gate: Gate): Channel {
  return {
    admitCall: (agentId, tool, options = {}) => decide({ agentId, tool, options }, (call) => gate.admit(call, options)),
    reportOutcome(callId, outcome): Promise<void> {
      // It is written with the next commit. If that fails, the call stays listed as unknown.
      if (OUTCOMES.includes(outcome)) gate.reportOutcome(callId, outcome).catch(reportFailure);
      return Promise.resolve();
    },
  };
}

interface Asked {
  agentId: string;
  tool: string;
  options: CallOptions;
}

async function decide(asked: Asked, judge: (call: Call) => Promise<Verdict>): Promise<Decision> {
  let call: Call;
  try {
    call = callOf(asked);
  } catch (error) {
    return failed("bad_request", error);
  }
  // A tracked call's verdict, in its wire format, has the shape of a `Decision`.
  return verdictToWire(await judge(call)) as unknown as Decision;
}

/**
 * Validates a library call's options and builds its `Call`. An untyped caller can pass anything, and is denied as the
 * sidecar would deny it.
 */
function callOf({ agentId, tool, options }: Asked): Call {
  const { dest, cwd, grant, waitSecs = 0 } = options;
  if (typeof (dest ?? "") !== "string" || typeof (cwd ?? "") !== "string") {
    throw new TypeError("'dest' and 'cwd' must be strings");
  }
  if (!(waitSecs >= 0 && waitSecs <= MAX_WAIT_SECS)) throw new TypeError(`'waitSecs' must be 0 to ${MAX_WAIT_SECS}`);
  return {
    agentId,
    tool,
    dest: dest ?? undefined,
    arguments: options.arguments === undefined ? undefined : copyArguments(options.arguments),
    cwd,
    grant: grant && { nonce: grant.nonce, expiresAt: grant.expires_at },
    tracked: true,
  };
}

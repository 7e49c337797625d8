import * as v from "valibot";
import type { Gate } from "../../gate/admit/gate.ts";
import { unbind } from "../../gate/controls/bindings.ts";
import { approveAction, approveTool, revokeAction } from "../../gate/controls/grants.ts";
import { killAgent } from "../../gate/controls/kill_agent.ts";
import { ensure, issue, renew, type RootOptions } from "../../gate/controls/leases.ts";
import { requireSameCase } from "../../gate/controls/require_same_case.ts";
import { settleReview } from "../../gate/controls/reviews.ts";
import { type PolicyChange, setPolicy } from "../../gate/controls/set_policy.ts";
import { reportSpend } from "../../gate/controls/spend.ts";
import { clip, pause, resume, setHalted } from "../../gate/controls/stop.ts";
import { leaseStatuses } from "../../gate/evidence/status.ts";
import { unknownCalls } from "../../gate/evidence/tracked_calls.ts";
import { checkEnvelope } from "../../gate/model/exact_action.ts";
import { formatMoney } from "../../gate/model/money.ts";
import { pendingReviews } from "../../gate/reviews/pending_reviews.ts";
import type { Operation } from "../../gate/store/store.ts";
import { Failure } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import { rawJson } from "../../seal/json.ts";
import type { Controls, PendingCall } from "./embedded_gate.ts";

const MAX_IDLE_SECS = 86_400;

// Strict, since a misspelt field from a caller without types would leave an agent with more than was meant.
const list = v.optional(v.array(v.string()));
const POLICY = v.strictObject({
  tools: list,
  dest: list,
  offline_tools: list,
  irreversible: list,
  spend_cap: v.optional(v.number()),
});
const LEASE = v.strictObject({
  idleSecs: v.optional(
    v.union([v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(MAX_IDLE_SECS)), v.literal("none")]),
  ),
  deadlineAt: v.optional(v.number()),
  supervised: v.optional(v.boolean()),
});
const ANSWER = v.object({ reason: v.optional(v.string()) });

/** An operator's controls over a gate. Each is the operation that the verb of the same name runs. */
export function controlsOver(gate: Gate, env: Env): Controls {
  const run = async (operation: Operation<unknown>): Promise<void> => void await gate.control(operation);
  const root = (options: unknown = {}): RootOptions => {
    return { ...checked(LEASE, options), defaultTools: gate.settings.defaultTools };
  };
  return {
    ensure: (agentId, options) => run((ledger) => ensure(ledger, agentId, root(options))),
    issue: (agentId, options) => run((ledger) => issue(ledger, agentId, root(options))),
    renew: (agentId) => run((ledger) => renew(ledger, agentId)),
    registerChild: (parentId, childId, swarmTaskId) => gate.registerChild({ parentId, childId, swarmTaskId }),
    policy: (agentId, fields) => run((ledger) => setPolicy(ledger, agentId, changeOf(fields))),
    apply: (path) => apply(gate, path, env),
    async bind(agentId, runId) {
      const { bindAgent } = await import("../join/bind_agent.ts");
      using shuttle = (await import("../open_shuttle.ts")).openShuttle({ env });
      return await bindAgent(gate, shuttle, { agentId, run: runId });
    },
    unbind: (agentId) => run((ledger) => unbind(ledger, agentId)),
    async spend(agentId, usd) {
      const { spent, capped } = await gate.control((ledger) => reportSpend(ledger, agentId, usd));
      return { spentUsd: Number(formatMoney(spent)), capped };
    },
    pause: (agentId) => run((ledger) => pause(ledger, agentId)),
    clip: (agentId, tool) =>
      run((ledger) => {
        requireSameCase(ledger, agentId, ["the clip", [tool]]);
        clip(ledger, agentId, tool);
      }),
    resume: (agentId) => run((ledger) => resume(ledger, agentId)),
    kill: async (agentId) => void await killAgent(gate, agentId),
    halt: () => run((ledger) => setHalted(ledger, true)),
    unhalt: () => run((ledger) => setHalted(ledger, false)),
    approve: (reviewId) => run((ledger) => settleReview(ledger, reviewId, { approved: true })),
    deny: (reviewId, reason) =>
      run((ledger) => settleReview(ledger, reviewId, { approved: false, ...checked(ANSWER, { reason }) })),
    approveTool: (agentId, tool) => run((ledger) => approveTool(ledger, agentId, tool)),
    approveAction: (action, fingerprint) => run((ledger) => approveAction(ledger, checkEnvelope(action), fingerprint)),
    revokeAction: (agentId, nonce) => run((ledger) => revokeAction(ledger, agentId, nonce)),
    status: (agentId) => Array.fromAsync(leaseStatuses(gate, agentId)),
    pending: (agentId) => Array.fromAsync(pendingReviews(gate, agentId), withPlainNumbers),
    unknownCalls: (agentId) => unknownCalls(gate.reports, agentId),
  };
}

async function apply(gate: Gate, path: string, env: Env): ReturnType<Controls["apply"]> {
  const { loadPolicy } = await import("../load_policy.ts");
  const { runTests } = await import("../../gate/admit/run_policy_tests.ts");
  const { applyPolicy } = await import("../../gate/policy/apply_policy.ts");
  const policy = await loadPolicy(path, { env });
  const failure = (await runTests(policy)).find(({ passed }) => !passed);
  if (failure !== undefined) {
    throw new Failure("bad_request", `${failure.where}: this test fails, so nothing was applied; see \`gate test\``);
  }
  return await gate.control((ledger) => applyPolicy(ledger, policy));
}

function changeOf(fields: unknown): PolicyChange {
  const { offline_tools, spend_cap, ...lists } = checked(POLICY, fields);
  return { ...lists, offlineTools: offline_tools, spendCapUsd: spend_cap };
}

function checked<S extends v.GenericSchema>(schema: S, given: unknown): v.InferOutput<S> {
  const result = v.safeParse(schema, given);
  if (result.success) return result.output;
  const [issue] = result.issues;
  const fault = issue.expected === "never" ? "is unknown" : "has a wrong type or value";
  throw new Failure("bad_request", `the field '${v.getDotPath(issue) ?? ""}' ${fault}`);
}

/** A review holds every number as raw JSON, which a program can print but not compare. */
function withPlainNumbers(review: object): PendingCall {
  return JSON.parse(JSON.stringify(review), (_key, value, { source = "" }: { source?: string } = {}) => {
    return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? rawJson(source) : value;
  });
}

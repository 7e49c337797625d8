import * as v from "valibot";
import type { Gate } from "../../gate/admit/gate.ts";
import { unbind } from "../../gate/controls/bindings.ts";
import { actionSubject, approveAction, approveTool, revokeAction, toolSubject } from "../../gate/controls/grants.ts";
import { killAgent } from "../../gate/controls/kill_agent.ts";
import { ensure, issue, renew, type RootOptions } from "../../gate/controls/leases.ts";
import { requireSameCase } from "../../gate/controls/require_same_case.ts";
import { type PolicyChange, setPolicy } from "../../gate/controls/set_policy.ts";
import { noSuchReview } from "../../gate/controls/settle_review.ts";
import { reportSpend } from "../../gate/controls/spend.ts";
import { clip, pause, resume, setHalted } from "../../gate/controls/stop.ts";
import { leaseStatuses } from "../../gate/evidence/status.ts";
import { unknownCalls } from "../../gate/evidence/tracked_calls.ts";
import { checkEnvelope } from "../../gate/model/exact_action.ts";
import { formatMoney } from "../../gate/model/money.ts";
import type { Answer } from "../../gate/model/statement.ts";
import { deskAt } from "../../gate/reviews/desk.ts";
import { pendingReviews } from "../../gate/reviews/pending_reviews.ts";
import { answerShown, type KeyHolder, signApprovals } from "../../gate/reviews/sign_answers.ts";
import type { Operation } from "../../gate/store/store.ts";
import { Failure } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import { rawJson } from "../../seal/json.ts";
import type { Controls, PendingCall } from "./embedded_gate.ts";

const MAX_IDLE_SECS = 86_400;

// Strict, since a misspelled field from a caller without types would leave an agent with more than was meant.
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
const SIGNER = v.strictObject({ as: v.optional(v.string()) });
const ANSWER = v.strictObject({
  ...SIGNER.entries,
  reason: v.optional(v.string()),
  forSecs: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1))),
});

/** Returns an operator's controls over a gate. Each runs the same operation as the command of that name. */
export function controlsOver(gate: Gate, env: Env): Controls {
  const run = async (operation: Operation<unknown>): Promise<void> => void await gate.control(operation);
  const root = (options: unknown = {}): RootOptions => {
    return { ...checked(LEASE, options), defaultTools: gate.settings.defaultTools };
  };
  async function holderOf(signer: unknown = {}): Promise<KeyHolder | undefined> {
    const { as } = checked(SIGNER, signer);
    return as === undefined ? undefined : await (await import("../approver_key.ts")).keyHolder(as, env);
  }
  async function answer(id: string, answer: Answer, holder: KeyHolder | undefined): Promise<void> {
    const desk = deskAt(gate, holder && { approver: holder.approver, key: holder.key.publicKey });
    const review = await desk.review(id);
    if (review === undefined) throw noSuchReview(id);
    await answerShown(desk, [review], { answer, holder });
  }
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
    async approve(reviewId, options = {}) {
      const { as, reason, forSecs } = checked(ANSWER, options);
      await answer(reviewId, { approved: true, reason, for_secs: forSecs }, await holderOf({ as }));
    },
    async deny(reviewId, reason, signer) {
      await answer(reviewId, { approved: false, ...checked(ANSWER, { reason }) }, await holderOf(signer));
    },
    async approveTool(agentId, tool, signer) {
      const [verified] = await signApprovals(gate, await holderOf(signer), [toolSubject(agentId, tool)]);
      await run((ledger) => approveTool(ledger, agentId, tool, verified));
    },
    async approveAction(action, fingerprint, signer) {
      const envelope = checkEnvelope(action);
      const [verified] = await signApprovals(gate, await holderOf(signer), [actionSubject(envelope, fingerprint)]);
      await run((ledger) => approveAction(ledger, envelope, fingerprint, verified));
    },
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

/**
 * Converts a review's raw JSON numbers, which a program can print but not compare, to plain numbers. Those past 2^53
 * stay raw.
 */
function withPlainNumbers(review: object): PendingCall {
  return JSON.parse(JSON.stringify(review), (_key, value, { source = "" }: { source?: string } = {}) => {
    return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? rawJson(source) : value;
  });
}

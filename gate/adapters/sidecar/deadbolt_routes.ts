// DeadBolt's routes, with its exact replies. Callers compare some of them whole, so no key may be added.
import * as v from "valibot";
import { Failure, type FailureCode } from "../../../host/failure.ts";
import { reportFailure } from "../../../host/failure_log.ts";
import type { Gate } from "../../admit/gate.ts";
import { ensure, issue, type RootOptions } from "../../controls/leases.ts";
import { setPolicy } from "../../controls/set_policy.ts";
import { reportSpend } from "../../controls/spend.ts";
import { MAX_PATH_CHARS } from "../../effects/within.ts";
import { leaseStatuses } from "../../evidence/status.ts";
import { callOf, parseEnvelope } from "../../model/exact_action.ts";
import { moneyJson } from "../../model/money.ts";
import { isToken, TOKEN_GRAMMAR } from "../../model/token.ts";
import { deny, FAILURE_RULE, type Verdict } from "../../model/verdict.ts";
import { ok, refusal, type Reply } from "./http.ts";
import { readBody, type Route, type Routes } from "./route.ts";

const LENIENT = { lenient: true };
const ALLOW = ok({ decision: "allow" });
const DONE = { ok: true };

const agent_id = v.string();
const integer = v.pipe(v.number(), v.integer());
const list = v.nullish(v.array(v.string()));
const activity_renewal = v.optional(v.boolean(), true);

const ADMIT = v.object({ agent_id, tool: v.string(), dest: v.optional(v.unknown()) });
const ENSURE = v.strictObject({ agent_id, activity_renewal });
const ISSUE = v.strictObject({ agent_id, hard_deadline_at: integer, activity_renewal });
const ISSUE_SUPERVISED = v.strictObject({ agent_id, hard_deadline_at: v.optional(integer) });
const RENEW = v.strictObject({ agent_id });
const REGISTER_CHILD = v.object({
  parent: v.string(),
  child: v.string(),
  swarm_task_id: v.nullish(v.string()),
  project: v.optional(v.pipe(v.string(), v.startsWith("/"), v.maxLength(MAX_PATH_CHARS))),
});
const SPEND = v.object({ agent_id, usd: v.number() });
// Strict, since a misspelled field would leave the agent with more than its operator meant.
const POLICY = v.strictObject({
  agent_id,
  tools: list,
  dest: list,
  offline_tools: list,
  irreversible: list,
  spend_cap: v.nullish(v.number()),
});

/** The routes that DeadBolt has. */
export const DEADBOLT_ROUTES: Routes = {
  "POST /admit": admitRoute({ mcp: false }),
  "POST /admit-mcp": admitRoute({ mcp: true }),
  "POST /admit-action": actionRoute({ mcp: false }),
  "POST /admit-mcp-action": actionRoute({ mcp: true }),
  "POST /ensure": {
    access: "operator",
    handle(gate, request) {
      const { agent_id, activity_renewal } = readBody(request, ENSURE);
      return replyAsDeadbolt(
        gate.control((ledger) => ensure(ledger, agent_id, root(gate, !activity_renewal))).then(() => DONE),
      );
    },
  },
  "POST /issue": {
    access: "operator",
    handle: (gate, request) => issueRoot(gate, readBody(request, ISSUE)),
  },
  "POST /issue-supervised": {
    access: "operator",
    handle: (gate, request) => issueRoot(gate, { ...readBody(request, ISSUE_SUPERVISED), activity_renewal: false }),
  },
  "POST /renew": {
    access: "supervisor",
    handle(gate, request) {
      const { agent_id } = readBody(request, RENEW);
      return replyAsDeadbolt(gate.renew(agent_id).then(() => DONE), "bad_request");
    },
  },
  "POST /register_child": {
    access: "lineage",
    handle(gate, request) {
      const { parent, child, swarm_task_id, project } = readBody(request, REGISTER_CHILD, LENIENT);
      const registered = gate.registerChild({
        parentId: parent,
        childId: child,
        swarmTaskId: swarm_task_id ?? undefined,
        project,
      });
      return replyAsDeadbolt(registered.then((live) => ({ live })));
    },
  },
  "POST /policy": {
    access: "operator",
    handle(gate, request) {
      const body = readBody(request, POLICY, LENIENT);
      // Treat null as an omitted field, as some languages write it, and not as a request to lift a restriction.
      const change = {
        tools: body.tools ?? undefined,
        dest: body.dest ?? undefined,
        offlineTools: body.offline_tools ?? undefined,
        irreversible: body.irreversible ?? undefined,
        spendCapUsd: body.spend_cap ?? undefined,
      };
      return replyAsDeadbolt(gate.control((ledger) => setPolicy(ledger, body.agent_id, change)).then(() => DONE));
    },
  },
  "POST /spend": {
    access: "operator",
    handle(gate, request) {
      const { agent_id, usd } = readBody(request, SPEND, LENIENT);
      return replyAsDeadbolt(
        gate.control((ledger) => reportSpend(ledger, agent_id, usd))
          .then(({ spent, capped }) => ({ code: capped ? "spend_cap" : "ok", ok: true, spend_usd: moneyJson(spent) })),
      );
    },
  },
  "GET /status": {
    access: "operator",
    handle(gate, { target }) {
      const agentId = new URL(target, "http://sidecar").searchParams.get("agent") || undefined;
      return replyAsDeadbolt(Array.fromAsync(leaseStatuses(gate, agentId)).then((agents) => ({ agents })));
    },
  },
};

const BAD_TOOL = deny("no_lease", "gate:tool_name", `a tool name must be ${TOKEN_GRAMMAR}`);

function admitRoute({ mcp }: { mcp: boolean }): Route {
  return {
    access: "agent",
    async handle(gate, request, { operator }) {
      const { agent_id, tool, dest } = readBody(request, ADMIT, LENIENT);
      if (!operator && !(isToken(agent_id) && isToken(tool) && typeof (dest ?? "") === "string")) {
        throw new Failure("bad_request", `'agent_id' and 'tool' must be ${TOKEN_GRAMMAR}, and 'dest' a string`);
      }
      const verdict = !isToken(tool) ? BAD_TOOL : await gate.admit({
        agentId: agent_id,
        tool,
        dest: typeof dest === "string" ? dest : undefined,
        mcp,
      });
      return replyOf(verdict, { failureIsDenial: operator });
    },
  };
}

function actionRoute({ mcp }: { mcp: boolean }): Route {
  return {
    access: "agent",
    handle: async (gate, { body }) =>
      replyOf(await gate.admit({ ...callOf(parseEnvelope(body)), mcp }), { failureIsDenial: false }),
  };
}

function replyOf(verdict: Verdict, { failureIsDenial }: { failureIsDenial: boolean }): Reply {
  if (verdict.decision === "allow") return ALLOW;
  const { code, rule, reason } = verdict;
  if (rule === FAILURE_RULE && !failureIsDenial) return refusal(code, reason);
  return { ...ok({ code, decision: "deny" }), reason: `${rule}: ${reason}` };
}

function root(gate: Gate, supervised: boolean): RootOptions {
  return { supervised, defaultTools: gate.settings.defaultTools };
}

function issueRoot(
  gate: Gate,
  body: { agent_id: string; hard_deadline_at?: number; activity_renewal: boolean },
): Promise<Reply> {
  const options = { ...root(gate, !body.activity_renewal), deadlineAt: body.hard_deadline_at };
  return replyAsDeadbolt(
    gate.control((ledger) => issue(ledger, body.agent_id, options)).then(() => DONE),
    "bad_request",
  );
}

/**
 * Replies with the result of `work`. As in DeadBolt, a failure is a 200 with `ok: false`, except for `unauthorized` and
 * `hardCode`, which are thrown.
 */
function replyAsDeadbolt(work: Promise<unknown>, hardCode?: FailureCode): Promise<Reply> {
  return work.then(ok, (error) => {
    const failure = reportFailure(error);
    const { code, message } = failure;
    if (code === hardCode || code === "unauthorized") throw failure;
    return { ...ok({ code, ok: false }), reason: message };
  });
}

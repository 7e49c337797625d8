// The routes that carry arguments, waiting and outcomes.
import * as v from "valibot";
import { exactMember, isObject, type JsonObject } from "../../../seal/json.ts";
import { type Call, MAX_DESTINATIONS, MAX_WAIT_SECS, OUTCOMES } from "../../model/call.ts";
import { EFFECTS, MAX_EFFECT_CHARS, MAX_EFFECTS, MAX_TARGETS } from "../../model/effect.ts";
import { GUARDED } from "../../model/guarded.ts";
import { FAILURE_RULE } from "../../model/verdict.ts";
import { incidentalArgs } from "../hooks/incidental_args.ts";
import { MAX_REQUEST_BYTES, ok, refusal } from "./http.ts";
import { readBody, type Routes } from "./route.ts";
import { verdictToWire } from "./wire.ts";

/** The most bytes in a call's body. */
const MAX_CALL_BYTES = 16 << 20;
/** The most tools that one `/standing` request can name. It may be answered under the write lock. */
const MAX_ASKED_TOOLS = 65_536;

const DEFINITION = v.strictObject({ server: v.string(), digest: v.optional(v.string()) });
const EFFECT_TEXT = v.pipe(v.string(), v.maxLength(MAX_EFFECT_CHARS));
const EFFECT = v.strictObject({
  name: v.picklist(EFFECTS),
  targets: v.pipe(v.array(EFFECT_TEXT), v.maxLength(MAX_TARGETS)),
  does: EFFECT_TEXT,
  safer: v.optional(EFFECT_TEXT),
});
const CALL = v.strictObject({
  agent_id: v.string(),
  tool: v.string(),
  dest: v.nullish(v.union([v.string(), v.pipe(v.array(v.string()), v.maxLength(MAX_DESTINATIONS))])),
  arguments: v.nullish(v.custom<JsonObject>(isObject)),
  wait_secs: v.nullish(v.pipe(v.number(), v.minValue(0), v.maxValue(MAX_WAIT_SECS))),
  cwd: v.nullish(v.string()),
  key: v.nullish(v.string()),
  mcp: v.nullish(v.boolean()),
  grant: v.nullish(v.strictObject({ nonce: v.string(), expires_at: v.number() })),
  spend_usd: v.nullish(v.pipe(v.number(), v.minValue(0), v.finite())),
  definition: v.optional(DEFINITION),
  incidental: v.nullish(v.array(v.string())),
  guarded: v.nullish(v.picklist(GUARDED)),
  effects: v.nullish(v.pipe(v.array(EFFECT), v.maxLength(MAX_EFFECTS))),
});
const OUTCOME = v.strictObject({ outcome: v.picklist(OUTCOMES) });
const STANDING = v.strictObject({
  agent_id: v.string(),
  tools: v.optional(v.pipe(v.array(v.string()), v.maxLength(MAX_ASKED_TOOLS))),
  definitions: v.optional(v.array(DEFINITION)),
  mcp: v.optional(v.boolean()),
  active: v.optional(v.boolean()),
  idle: v.optional(v.boolean()),
});
const SIGHTING = v.strictObject({
  agent_id: v.string(),
  server: v.string(),
  tools: v.array(v.custom<JsonObject>(isObject)),
  first_page: v.boolean(),
  last_page: v.boolean(),
});

/** The routes for calls. */
export const CALL_ROUTES: Routes = {
  "POST /calls": {
    access: "agent",
    maxBytes: MAX_CALL_BYTES + MAX_REQUEST_BYTES,
    async handle(gate, request) {
      const body = readBody(request, CALL);
      const call: Call = {
        agentId: body.agent_id,
        tool: body.tool,
        dest: body.dest ?? undefined,
        arguments: body.arguments ?? undefined,
        exactArguments: () => exactMember(request.body, ["arguments"]),
        cwd: body.cwd ?? undefined,
        key: body.key ?? undefined,
        mcp: body.mcp ?? false,
        grant: body.grant ? { nonce: body.grant.nonce, expiresAt: body.grant.expires_at } : undefined,
        spendUsd: body.spend_usd ?? undefined,
        definition: body.definition,
        // Accept only the known incidental arguments, or a caller could exclude any argument from an approval.
        incidental: body.incidental
          ? [...new Set(incidentalArgs(body.tool)).intersection(new Set(body.incidental))]
          : undefined,
        guarded: body.guarded ?? undefined,
        effects: body.effects ?? undefined,
        tracked: true,
      };
      const verdict = await gate.admit(call, {
        waitSecs: body.wait_secs ?? 0,
        endHold: request.gone,
        mayHold: request.mayHold,
      });
      const reply = ok(verdictToWire(verdict));
      if (verdict.decision === "allow" || verdict.rule !== FAILURE_RULE) return reply;
      return { ...refusal(verdict.code, verdict.reason), body: reply.body };
    },
  },
  "POST /calls/{id}/outcome": {
    access: "agent",
    async handle(gate, request, { pathId }) {
      if (await gate.reportOutcome(pathId, readBody(request, OUTCOME).outcome)) return ok({ ok: true });
      return refusal("not_found", "no admitted call with that id is waiting for its outcome");
    },
  },
  "POST /pins": {
    access: "agent",
    maxBytes: MAX_CALL_BYTES + MAX_REQUEST_BYTES,
    async handle(gate, request) {
      const { agent_id, server, tools, first_page, last_page } = readBody(request, SIGHTING);
      await gate.pinTools({ agentId: agent_id, server, tools, isFirstPage: first_page, isLastPage: last_page });
      return ok({ ok: true });
    },
  },
  "POST /standing": {
    access: "agent",
    maxBytes: MAX_CALL_BYTES,
    async handle(gate, request) {
      const { agent_id, ...query } = readBody(request, STANDING);
      const { denial, tools, idleSecs, project } = await gate.standing({ agentId: agent_id, ...query });
      if (denial?.rule === FAILURE_RULE) return refusal(denial.code, denial.reason);
      return ok({ denial: denial && verdictToWire(denial), tools, idle_secs: idleSecs, project });
    },
  },
};

// The routes of an approver, who has no secret: each request carries their signature of a fresh challenge.
import * as v from "valibot";
import type { Gate } from "../../admit/gate.ts";
import { SIGNED_STATEMENT } from "../../model/verified.ts";
import { Challenges } from "../../reviews/challenges.ts";
import { type Desk, deskAt } from "../../reviews/desk.ts";
import { ok } from "./http.ts";
import { readBody, type Route, type Routes } from "./route.ts";

/** Large enough for the largest batch of answers. */
const MAX_SUBMISSION_BYTES = 1 << 20;

const text = v.string();
const PROOF = v.strictObject({ approver: text, key: text, challenge: text, signature: text });

/** The routes for approvers. Whoever calls them reaches only a {@link Desk}, and only after a proof. */
export function approverRoutes(gate: Gate): Routes {
  const challenges = new Challenges(gate);
  function route<T>(schema: v.GenericSchema<unknown, T>, serve: (desk: Desk, input: T) => Promise<unknown>): Route {
    const bodySchema = v.strictObject({ proof: PROOF, input: schema });
    return {
      access: "anyone",
      async handle(_gate, request) {
        const { proof, input } = readBody(request, bodySchema);
        return ok({ result: await serve(deskAt(gate, await challenges.prove(proof)), input) ?? null });
      },
    };
  }
  const query = v.strictObject({ agent: v.optional(text), answered: v.optional(v.boolean()) });
  return {
    "POST /approver/challenge": { access: "anyone", handle: () => Promise.resolve(ok({ result: challenges.issue() })) },
    "POST /approver/ids": route(query, (desk, input) => desk.ids(input)),
    "POST /approver/review": route(text, (desk, id) => desk.review(id)),
    "POST /approver/turn": route(v.null(), (desk) => desk.turn()),
    "POST /approver/pause": route(text, (desk, agentId) => desk.pause(agentId)),
    "POST /approver/submit": {
      ...route(v.array(SIGNED_STATEMENT), (desk, answers) => desk.submit(answers)),
      maxBytes: MAX_SUBMISSION_BYTES,
    },
  };
}

// The sidecar's routes to workflow runs. Its OS user owns the log and the keys, and an agent has only a credential.
// Lineage credentials are refused here, because they last for years and a coding agent's shell can reach them.
import * as v from "valibot";
import { MAX_REQUEST_BYTES, ok, type Reply } from "../../gate/adapters/sidecar/http.ts";
import { readBody, type Routes } from "../../gate/adapters/sidecar/route.ts";
import type { AgentGate } from "../../gate/admit/agent_gate.ts";
import { MAX_WAIT_SECS } from "../../gate/model/call.ts";
import { Failure } from "../../host/failure.ts";
import { exactMember } from "../../seal/json.ts";
import type { ClientSigner } from "../../shuttle/keys/client_signer.ts";
import { MAX_VALUE_BYTES, parseRecordable } from "../../shuttle/model/record_value.ts";
import { summaryOf } from "../../shuttle/runs/list_runs.ts";
import { startRun } from "../../shuttle/runs/move_run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { runStatus } from "../../shuttle/runs/run_status.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";
import { advanceWhenApproved } from "./advance_when_approved.ts";
import { guardMoves } from "./guard_moves.ts";
import { pageOfHistory, pageOfRuns } from "./run_pages.ts";

const STATUS = v.strictObject({ run: v.string() });
const HISTORY = v.strictObject({ run: v.string(), after: v.optional(v.number()) });
const LIST = v.strictObject({
  open: v.optional(v.boolean()),
  workflow: v.optional(v.string()),
  after: v.optional(v.string()),
});
const START = v.strictObject({
  workflow: v.string(),
  run: v.string(),
  agent_id: v.optional(v.string()),
  key: v.optional(v.string()),
});
const SUBMIT = v.strictObject({ record: v.unknown() });
const ADVANCE = v.strictObject({
  run: v.string(),
  step: v.string(),
  agent_id: v.optional(v.string()),
  key: v.optional(v.string()),
  from: v.optional(v.string()),
  once: v.optional(v.string()),
  data: v.optional(v.unknown()),
  wait_secs: v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(MAX_WAIT_SECS))),
});

/** Returns the run routes. `openEngine` is not called until one of them is used. */
export function runRoutes(openEngine: () => Shuttle): Routes {
  return {
    "POST /runs/status": {
      access: "admission",
      async handle(gate, request) {
        const { run } = readBody(request, STATUS);
        await gate.credentialAgent();
        const shuttle = openEngine();
        return await answer(async () => runStatus(shuttle, summaryOf(await readRun(shuttle, run))));
      },
    },
    "POST /runs/list": {
      access: "admission",
      async handle(gate, request) {
        const filter = readBody(request, LIST);
        const agent = await gate.credentialAgent();
        return await answer(() => pageOfRuns(openEngine(), filter, agent));
      },
    },
    "POST /runs/history": {
      access: "admission",
      async handle(gate, request) {
        const { run, after } = readBody(request, HISTORY);
        await gate.credentialAgent();
        return await answer(() => pageOfHistory(openEngine(), run, after));
      },
    },
    "POST /runs/start": {
      access: "admission",
      async handle(gate, request) {
        const { agent_id, key, ...start } = readBody(request, START);
        const agent = await signerOf(gate, agent_id);
        const shuttle = guardedBy(gate, openEngine());
        return await answerMove(
          shuttle,
          key,
          async (signer) => runStatus(shuttle, summaryOf(await startRun(shuttle, { ...start, agent, signer }))),
        );
      },
    },
    "POST /runs/advance": {
      access: "admission",
      maxBytes: MAX_VALUE_BYTES + MAX_REQUEST_BYTES,
      async handle(gate, request) {
        const { agent_id, key, wait_secs: waitSecs, data: given, ...step } = readBody(request, ADVANCE);
        const agent = await signerOf(gate, agent_id);
        const data = given === undefined ? undefined : parseRecordable(exactMember(request.body, ["data"]));
        const shuttle = guardedBy(gate, openEngine());
        return await answerMove(shuttle, key, async (signer) => {
          const hold = { waitSecs: waitSecs && request.mayHold(agent) ? waitSecs : 0, signal: request.gone };
          const { record, terminal, repeated } = await advanceWhenApproved(
            shuttle,
            { ...step, agent, data, signer },
            hold,
          );
          return { record, terminal, repeated };
        });
      },
    },
    "POST /runs/submit": {
      access: "admission",
      maxBytes: MAX_VALUE_BYTES + MAX_REQUEST_BYTES,
      async handle(gate, request) {
        readBody(request, SUBMIT);
        const agent = await signerOf(gate, undefined);
        const record = parseRecordable(exactMember(request.body, ["record"]));
        const { submitMove } = await import("./signed_moves.ts");
        return await answer(() => submitMove(guardedBy(gate, openEngine()), agent, record));
      },
    },
  };
}

/** Makes a move or, for a client that names a key of its own, only drafts it. */
function answerMove(
  shuttle: Shuttle,
  key: string | undefined,
  move: (signer?: ClientSigner) => Promise<object>,
): Promise<Reply> {
  return answer(async () =>
    key === undefined ? move() : (await import("./signed_moves.ts")).draftMove(shuttle, key, move)
  );
}

/** Returns the engine with each move checked by the gate under the caller's credential. */
function guardedBy(gate: AgentGate, engine: Shuttle): Shuttle {
  return { ...engine, ...guardMoves(engine.log, () => Promise.resolve(gate)) };
}

async function signerOf(gate: AgentGate, claimed: string | undefined): Promise<string> {
  const holder = await gate.credentialAgent();
  if (holder !== undefined && (claimed ?? holder) === holder) return holder;
  const whose = holder === undefined ? "the operator's token is no agent's" : `this one is for '${holder}'`;
  throw new Failure("forbidden", `the sidecar signs only as the agent of a credential, and ${whose}`);
}

/**
 * Runs `work` and turns its result or failure into a reply. A workflow failure keeps its own code and full reason,
 * which the gate's error replies cannot carry.
 */
async function answer(work: () => Promise<object>): Promise<Reply> {
  try {
    return ok(await work());
  } catch (error) {
    if (!(error instanceof Failure) || ["unauthorized", "store_unavailable"].includes(error.code)) throw error;
    const { code, message: reason, cause } = error;
    return { status: 409, body: JSON.stringify({ code, reason, review_id: Reflect.get(Object(cause), "reviewId") }) };
  }
}

// Moves that a client signs with its own key. The sidecar drafts the record, and the client signs and submits it. The
// sidecar then repeats the move, and appends the record only if it is identical to the one that was signed.
import { Failure } from "../../host/failure.ts";
import { isPublicKey } from "../../seal/ed25519.ts";
import { isWeakKey } from "../../seal/is_weak_key.ts";
import { canonical, isObject, type Json } from "../../seal/json.ts";
import type { ClientSigner } from "../../shuttle/keys/client_signer.ts";
import { isRunRecord, type RunRecord } from "../../shuttle/model/record.ts";
import { signatureFault } from "../../shuttle/model/replay_run.ts";
import { sealShapeProblem } from "../../shuttle/model/seal_record.ts";
import { parseTimeMs } from "../../shuttle/model/times.ts";
import { summaryOf } from "../../shuttle/runs/list_runs.ts";
import { advanceRun, startRun } from "../../shuttle/runs/move_run.ts";
import { runStatus } from "../../shuttle/runs/run_status.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";

/** How long a draft can be submitted. Timed steps count from a record's time, so a client must not choose that time. */
const DRAFT_SECS = 30;

/** Thrown to stop a move at the point where its record would be signed. */
class Drafted extends Error {
  record?: RunRecord;
}

/**
 * Runs a move up to its signing, and returns the `draft` with the `namespace` to sign it in. A step already taken with
 * the same `once` needs no draft, and returns its usual reply.
 * @throws {Failure} as the move does.
 */
export async function draftMove(
  shuttle: Shuttle,
  key: string,
  move: (signer: ClientSigner) => Promise<object>,
): Promise<object> {
  const complete = (record: RunRecord): Promise<void> => Promise.reject(Object.assign(new Drafted(), { record }));
  try {
    return await move({ publicKey: usableKey(key), complete });
  } catch (error) {
    if (error instanceof Drafted) return { draft: error.record, namespace: shuttle.settings.namespace };
    throw error;
  }
}

/**
 * Appends a draft that `agent` has signed, and returns the usual reply to a start or a step.
 * @throws {Failure} `conflict` when the draft is out of date; `bad_key` when a signature does not verify.
 */
export async function submitMove(engine: Shuttle, agent: string, signed: Json): Promise<object> {
  if (
    !isObject(signed) || !isRunRecord(signed) || signed.type === "cancel" || !signed.seal ||
    sealShapeProblem(signed.seal)
  ) {
    throw new Failure("bad_request", "the field 'record' must be a draft of a start or a step, with both signatures");
  }
  if (signed.agent !== agent) {
    throw new Failure("forbidden", `this credential is for '${agent}', not for the record's agent`);
  }
  const { run, at, seal } = signed;
  const times = [at, seal.at ?? at].map((time) => typeof time === "string" && parseTimeMs(time) || NaN);
  const nowMs = engine.clock();
  const isFresh = times.every((ms) => ms <= nowMs && nowMs - ms <= DRAFT_SECS * 1000);
  const signer: ClientSigner = {
    publicKey: usableKey(seal.key),
    async complete(draft) {
      Object.assign(draft, { signature: signed.signature, seal: { ...draft.seal, signature: seal.signature } });
      if (!isFresh || canonical(draft) !== canonical(signed)) {
        throw new Failure(
          "conflict",
          `run '${run}' has moved on, or the draft was changed or is over ${DRAFT_SECS} s old; ask for another`,
        );
      }
      const fault = await signatureFault({ seq: 0, record: draft }, engine.settings);
      if (fault !== undefined) throw new Failure("bad_key", `the record is refused: ${fault.reason}`);
    },
  };
  const shuttle = { ...engine, clock: () => isFresh && times[1] || nowMs };
  const request = { run, agent, at: isFresh ? at : undefined, signer };
  if (signed.type === "start") {
    return await runStatus(shuttle, summaryOf(await startRun(shuttle, { ...request, workflow: signed.definition })));
  }
  const { step, from, data } = signed;
  const once = typeof signed.once === "string" ? signed.once : undefined;
  const { record, terminal, repeated } = await advanceRun(shuttle, { ...request, step, from, once, data });
  return { record, terminal, repeated };
}

function usableKey(key: string): string {
  if (isPublicKey(key) && !isWeakKey(key)) return key;
  throw new Failure("bad_key", "the key must be a valid Ed25519 public key, as 64 lowercase hex digits");
}

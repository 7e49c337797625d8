// Starts, advances and cancels runs. Each writes only as its last action, and only if the run is unchanged since it was
// read.
import { Failure } from "../../host/failure.ts";
import type { SigningKey } from "../../seal/ed25519.ts";
import { canonical, type Json, type JsonObject } from "../../seal/json.ts";
import { requireVouched } from "../definition/vouch.ts";
import { writeUpgraded } from "../keys/adopt.ts";
import { checkedSigner, type ClientSigner } from "../keys/client_signer.ts";
import { signingKey } from "../keys/signing_key.ts";
import type { RunLog } from "../log/run_log.ts";
import { dataBreach } from "../model/fields.ts";
import { checkName } from "../model/names.ts";
import { type Entry, isRunRecord, type RunRecord, type TransitionRecord } from "../model/record.ts";
import { checkValue } from "../model/record_value.ts";
import * as rules from "../model/run.ts";
import type { Run } from "../model/run.ts";
import { recordHash, SEAL_VERSION, sealRecord, signUpstream } from "../model/seal_record.ts";
import { recordTime, windowOf } from "../model/times.ts";
import { earlyBreach } from "../model/waits.ts";
import { type Edge, findEdge, isRestricted, type Workflow } from "../model/workflow.ts";
import type { Shuttle } from "../shuttle.ts";
import { clearMove } from "./clear_move.ts";
import { requireRun } from "./read_run.ts";
import { noteUnheardCancel } from "./unheard_cancels.ts";

/** Who does something to which run. `at` is now unless it is given. */
export interface RunRequest {
  run: string;
  agent: string;
  at?: string;
  /** Signs in place of the key in the key directory. */
  signer?: ClientSigner;
}

type Signer = SigningKey | ClientSigner;

/** A step to take. */
export interface AdvanceRequest extends RunRequest {
  step: string;
  /** Refuse unless the run is in this state. */
  from?: string;
  /** A retry with the same key, in the same run, succeeds and writes nothing. */
  once?: string;
  /** Evidence to seal with the step. */
  data?: Json;
  /** Set by `reconcile`: why it takes the step, and the run's head when it decided to. */
  reconciled?: { evidence: JsonObject; head: string | null };
}

/** A step that was taken, now or, when `repeated`, by an earlier call with the same `once`. */
export interface Advanced {
  run: Run;
  record: TransitionRecord;
  /** Whether the step led to a terminal state. */
  terminal: boolean;
  repeated: boolean;
}

/**
 * The newest version of a workflow.
 * @throws {Failure} `not_found` when it has none.
 */
export async function requireWorkflow(log: RunLog, name: string): Promise<Workflow> {
  const workflow = await log.versions.newest(name);
  if (workflow === undefined) throw new Failure("not_found", `unknown workflow '${name}'; run \`define\` first`);
  return workflow;
}

/**
 * Starts a run under the newest version of its workflow.
 * @throws {Failure} on any refusal, having written nothing.
 */
export async function startRun(shuttle: Shuttle, request: RunRequest & { workflow: string }): Promise<Run> {
  const { log } = shuttle;
  const { run: id, agent } = request;
  checkName("run", id);
  checkName("agent", agent);
  return await writeUpgraded(shuttle, async () => {
    const at = recordTime(request.at, shuttle.clock);
    const workflow = await requireWorkflow(log, request.workflow);
    if (await log.runs.has(id)) throw new Failure("conflict", `run '${id}' already exists`);
    await requireVouched(log, workflow);
    shuttle.checkWindow?.(windowOf(at) ?? "");
    const run = rules.emptyRun(id, workflow);
    const clearance = await clearMove(shuttle, run, { verb: "start", agent });
    const fields = { run: id, definition: workflow.name, state: workflow.initial, agent, at, ...clearance };
    await commit(shuttle, run, { record: { type: "start", ...fields }, key: await signerFor(shuttle, request) });
    return run;
  }, id);
}

/**
 * Takes one step.
 * @throws {Failure} on any refusal, having written nothing. The code is `conflict` when the run has moved on.
 */
export async function advanceRun(shuttle: Shuttle, request: AdvanceRequest): Promise<Advanced> {
  const { log } = shuttle;
  const { agent, step, once, data, reconciled } = request;
  checkName("agent", agent);
  if (once === "") throw new Failure("bad_request", "the key of --once cannot be empty");
  if (once !== undefined || data !== undefined) checkValue("the data of a step", { once, data });
  return await writeUpgraded(shuttle, async () => {
    const at = recordTime(request.at, shuttle.clock);
    const run = await requireRun(log, request.run);
    if (run.damage !== undefined && run.cancelled === undefined) {
      throw new Failure("log_corrupt", `${rules.describeDamage(run.id, run.damage)}; \`cancel\` ends it`);
    }
    const earlier = once === undefined || run.damage !== undefined
      ? undefined
      : findRepeat(await log.entriesOf(run.id), request);
    const outcome = (record: TransitionRecord): Advanced => {
      return { run, record, terminal: run.workflow?.terminal.has(record.to) === true, repeated: record === earlier };
    };
    if (earlier !== undefined) return outcome(earlier);

    const edge = chooseEdge(run, request);
    // Check the wait here too: the validator enforces it only for newer runs, and only after the guard has asked for an
    // approval.
    const early = earlyBreach(run, edge, { at: recordTime(undefined, shuttle.clock), evidence: reconciled?.evidence });
    if (early !== undefined) throw new Failure("illegal_step", `run '${run.id}': ${early}`);
    const verb = reconciled === undefined ? "advance" : "reconcile";
    // A restricted step never creates a key, and its key is checked before the guard can use up an approval.
    const restrictedKey = isRestricted(edge) ? await restrictedSigner(shuttle, request, { run, edge }) : undefined;
    const key = restrictedKey ?? (edge.approval ? await signerFor(shuttle, request) : undefined);
    const move = { verb, agent, step, data, approval: edge.approval, key: key?.publicKey } as const;
    const clearance = await clearMove(shuttle, run, move);
    const record: TransitionRecord = {
      ...recordBase(run, { agent, at }),
      ...{ type: "transition", step, from: edge.from, to: edge.to, once, data, evidence: reconciled?.evidence },
      ...clearance,
    };
    await commit(shuttle, run, { record, key: key ?? await signerFor(shuttle, request) });
    return outcome(record);
  }, request.run);
}

/**
 * Ends a run for good, even a stuck or damaged one. If it is cancelled already, this notifies its gate again.
 * @throws {Failure} `conflict` when it has ended already; `incomplete` when it is cancelled, but its gate could not be
 * notified.
 */
export async function cancelRun(shuttle: Shuttle, request: RunRequest & { reason: string }): Promise<Run> {
  const { agent, reason } = request;
  checkName("agent", agent);
  if (reason.trim() === "") throw new Failure("bad_request", "a cancel needs a reason");
  checkValue("the reason", reason);
  return await writeUpgraded(shuttle, async () => {
    const at = recordTime(request.at, shuttle.clock);
    const run = await requireRun(shuttle.log, request.run);
    const isRetry = run.cancelled !== undefined && run.start?.gate !== undefined;
    if (rules.isFinished(run) && !isRetry) {
      const state = run.cancelled === undefined ? run.state : "cancelled";
      throw new Failure("conflict", `run is terminal ('${state}'); there is nothing to cancel`);
    }
    const { gate } = await clearMove(shuttle, run, { verb: "cancel", agent });
    const record: RunRecord = { ...recordBase(run, { agent, at }), type: "cancel", reason };
    const isReported = isRetry
      ? await shuttle.onMoved?.(run, agent)
      : await commit(shuttle, run, { record, key: await signerFor(shuttle, request) });
    if (run.start?.gate === undefined || (isReported !== false && gate === run.start.gate)) return run;
    noteUnheardCancel(shuttle.settings.keyDir, run);
    throw new Failure(
      "incomplete",
      `run '${run.id}' is cancelled in the log, but its gate, ${run.start.gate}, could not be told. ` +
        "Run this again once that gate can be reached",
    );
  }, request.run);
}

/**
 * Returns the fields common to a step and a cancel. The fallbacks are for a damaged run, which can lack a workflow or a
 * window.
 */
function recordBase(run: Run, signer: { agent: string; at: string }) {
  const window = run.window ?? windowOf(signer.at) ?? "";
  return { run: run.id, definition: run.start?.definition ?? "", window, ...signer };
}

function chooseEdge(run: Run, { step, from, data, reconciled }: AdvanceRequest): Edge {
  if (reconciled !== undefined && reconciled.head !== run.head) {
    throw new Failure("conflict", `run '${run.id}' has moved on since it was examined`);
  }
  if (from !== undefined && from !== run.state) {
    throw new Failure("conflict", `run '${run.id}' is in state '${run.state}', not in '${from}'`);
  }
  const breach = rules.stepBreach(run, step);
  const edge = run.workflow && findEdge(run.workflow, run.state, step);
  if (breach !== undefined || edge === undefined) throw new Failure("illegal_step", breach ?? "");
  const wrongData = dataBreach(run.fields, edge, data);
  if (wrongData !== undefined) throw new Failure("illegal_step", `run '${run.id}': ${wrongData}`);
  return edge;
}

function signerFor(shuttle: Shuttle, { agent, signer }: RunRequest, restrictedStep?: string): Promise<Signer> {
  return signer ? checkedSigner(shuttle, agent, signer) : signingKey(shuttle, agent, restrictedStep);
}

async function restrictedSigner(
  shuttle: Shuttle,
  request: RunRequest,
  { run, edge }: { run: Run; edge: Edge },
): Promise<Signer> {
  const { agent } = request;
  const checkSigner = (key?: string): void => {
    const breach = rules.signerBreach(run, edge, { agent, key });
    if (breach !== undefined) throw new Failure("not_permitted", `run '${run.id}': ${breach}`);
  };
  checkSigner();
  const key = await signerFor(shuttle, request, edge.step);
  checkSigner(key.publicKey);
  return key;
}

function findRepeat(
  entries: Iterable<Entry>,
  { run, once, step, agent, data }: AdvanceRequest,
): TransitionRecord | undefined {
  for (const { record } of entries) {
    if (record.once !== once || !isRunRecord(record) || record.type !== "transition") continue;
    if (record.step === step && record.agent === agent && canonical({ data }) === canonical({ data: record.data })) {
      return record;
    }
    const move = `step '${record.step}' by '${record.agent}'`;
    throw new Failure("conflict", `run '${run}': the key '${once}' was used for another move or other data (${move})`);
  }
  return undefined;
}

/** Signs and appends a record. Returns false if the run's gate could not be notified of it. */
async function commit(shuttle: Shuttle, run: Run, { record, key }: { record: RunRecord; key: Signer }) {
  const place = rules.nextPlace(run, recordTime(undefined, shuttle.clock));
  let hash: string;
  if ("complete" in key) {
    record.seal = { version: SEAL_VERSION, key: key.publicKey, ...place };
    await key.complete(record);
    hash = recordHash(record, null);
  } else {
    await signUpstream(record, key, shuttle.settings.namespace);
    const sealed = sealRecord(record, key, place);
    await sealed.signed;
    hash = sealed.hash;
  }
  const breach = rules.ruleBreach(run, record);
  if (breach !== undefined) throw new Failure("illegal_step", `run '${run.id}': ${breach}`);
  rules.applyRecord(run, record);
  rules.linkRecord(run, record, hash);
  await shuttle.log.append(record, run);
  // Take the gate from the start record, since a cancelled run may have lost its definition.
  return run.start?.gate === undefined || await shuttle.onMoved?.(run, record.agent) !== false;
}

import type { Gate } from "../../gate/admit/gate.ts";
import { bind } from "../../gate/controls/bindings.ts";
import { Failure } from "../../host/failure.ts";
import { requireVouched } from "../../shuttle/definition/vouch.ts";
import { upgradeLog } from "../../shuttle/keys/adopt.ts";
import { registeredKeysOf, type Registration } from "../../shuttle/keys/registration.ts";
import { OPERATOR } from "../../shuttle/model/key_record.ts";
import { describeDamage } from "../../shuttle/model/run.ts";
import { loadRun, logContext, readRun } from "../../shuttle/runs/read_run.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";
import { signerProblem } from "./bound_run_reader.ts";
import { keylessSteps, signersFor, trustedKeys } from "./signers.ts";
import { runPlace, soundRun } from "./sound_run.ts";

/** Which agent to bind to which run. */
export interface BindRequest {
  agentId: string;
  run: string;
  /** The public keys to trust for each agent. By default, those in the key directory. */
  registrations?: readonly Registration[];
}

/** A new binding, with its run's current state. */
export interface Bound {
  state: string;
  /** The patterns of the tools that the state grants. */
  tools: string[];
  /** The keys that count for the run's restricted steps from here on. */
  signers: { agent: string; key: string }[];
  warnings: string[];
}

/**
 * Binds an agent and its descendants to a run, in place of any other.
 * @throws {Failure} when the run is unknown, damaged, another gate's, or has a restricted step by an untrusted key.
 */
export async function bindAgent(gate: Gate, shuttle: Shuttle, request: BindRequest): Promise<Bound> {
  const { log, settings: { namespace } } = shuttle;
  const refuse = (why: string): Failure => new Failure("bad_request", `cannot bind to run '${request.run}': ${why}`);
  await readRun(shuttle, request.run);
  await upgradeLog(shuttle);
  const keys = await trustedKeys(shuttle, request.registrations);
  // Hold the log's lock, so that no step can reach the gate between reading the run and binding to it.
  return await log.locked(async () => {
    const run = await loadRun(log, request.run, { ...logContext(log), remembered: undefined });
    if (run?.damage !== undefined) throw new Failure("bad_request", describeDamage(run.id, run.damage));
    if (!run?.workflow?.tools.size) throw refuse("its workflow lists no tools under 'states'");
    const { workflow } = run;
    const attested = registeredKeysOf(keys, namespace);
    // A retired key counts for no future step, even if the log has been cut back to before its retirement.
    const keysAt = (seq = Number.MAX_SAFE_INTEGER): Registration[] =>
      keys.filter(({ agent, key }) => attested({ agent, definition: workflow.name }, seq).includes(key));
    const seqs = Array.from(await log.entriesOf(run.id), ({ seq }) => seq);
    await requireVouched(log, workflow, seqs[0]);
    const problem = signerProblem(run, 0, (position) => keysAt(seqs[position]));
    if (problem !== undefined) throw refuse(`${problem}; if it is theirs, name it with --keys`);

    const signers = signersFor(workflow, keysAt(), namespace);
    const terms = { ...runPlace(run, log), agentId: request.agentId, records: run.records, signers };
    const facts = soundRun(run);
    await gate.control((ledger) => {
      if (run.start?.gate !== ledger.gate.storeId) {
        throw refuse(`it was started under another gate, ${run.start?.gate}`);
      }
      bind(ledger, terms, facts);
    });
    const tools = facts.hasEnded ? [] : [...facts.tools.get(run.state) ?? []];
    const shown = signers.filter(({ agent }) => agent !== OPERATOR);
    return { state: facts.state, tools, signers: shown, warnings: keylessSteps(workflow, signers, "bind") };
  });
}

import type { Gate } from "../../gate/admit/gate.ts";
import { wantedRuns } from "../../gate/admit/run_facts.ts";
import { knownRun } from "../../gate/controls/bindings.ts";
import { isPin, type Tie, verifyAgainstKnownHead } from "../../gate/decide/bound_run.ts";
import { leaseOf } from "../../gate/store/lineage.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import type { Env } from "../../host/paths.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { BoundRunReader } from "../join/bound_run_reader.ts";
import { logPlace } from "../join/sound_run.ts";
import { describeMissingLog } from "../join/tied_logs.ts";
import { openLog } from "../open_log.ts";
import { type CheckResult, type DoctorContext, failure, findingResults, passed, warning } from "./check.ts";
import { inspectCurrentStore } from "./check_store.ts";

/** Checks the two histories against each other, and finds each binding or pin that can grant nothing. */
export async function* checkJoined(context: DoctorContext): AsyncGenerator<CheckResult> {
  const { env } = context;
  const audit = await context.audit();
  const results = findingResults(audit, ["joined", "checkpoint"], "restore the history that is behind, from a backup");
  await using gate = await inspectCurrentStore(env).catch(() => undefined);
  using reader = new BoundRunReader(env, { readOnly: true });
  let count = 0;
  for await (const { id, state, bindingId, workflowIds } of gate?.reports.rows("lease") ?? []) {
    if (gate === undefined || state === "killed" || (bindingId === undefined && !workflowIds?.length)) continue;
    const { ties } = await gate.read((ledger) => wantedRuns(ledger, [leaseOf(ledger, id) ?? []].flat(), []));
    count += ties.length;
    for (const tie of ties) results.push(...[await checkTie(id, tie, { gate, reader, env }) ?? []].flat());
  }
  yield* results;
  if (results.length > 0) return;
  yield passed(audit?.joined || count > 0 ? `the histories agree (bindings and pins: ${count})` : "nothing to compare");
}

async function checkTie(
  agentId: string,
  tie: Tie,
  { gate, reader, env }: { gate: Gate; reader: BoundRunReader; env: Env },
): Promise<CheckResult | undefined> {
  const { log } = await reader.logs.find(tie).catch(() => undefined) ?? {};
  using here = openLog(settingsFrom(env), env);
  const what = `agent '${agentId}' is ${isPin(tie) ? `pinned to workflow '${tie.name}'` : `bound to run '${tie.run}'`}`;
  const fix = isPin(tie) ? "heddle gate apply FILE" : `heddle gate bind --agent ${agentId} --run ${tie.run}`;
  if (log === undefined) {
    // With a shared store, the log may well be on another host, so this is only a warning.
    const report = gateSettings({}, env).storeUrl === undefined ? failure : warning;
    return report(`${what}, which grants nothing on this host: ${describeMissingLog(tie)}`, fix);
  }
  if (log.id === undefined) {
    return failure(`${what} in ${log.shared ? log.name : tie.logDir}, where there is no log`, fix);
  }
  if (!isPin(tie)) {
    const facts = await reader.read(tie, tie.run);
    const { problem } = verifyAgainstKnownHead({
      facts,
      known: await gate.read((ledger) => knownRun(ledger, tie.start)),
    });
    if (problem !== undefined) return failure(`${what}, which grants nothing: ${problem}`, `fix that, then: ${fix}`);
  }
  const [theirs, ours] = [log, here].map((each) => logPlace(each).logDir || each.name);
  return theirs === ours ? undefined : warning(`${what} in ${theirs}, but steps go to ${ours}`, fix);
}

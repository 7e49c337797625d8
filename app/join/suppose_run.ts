// Made-up runs, for `gate check` and a policy's tests.
import { isPin, type RunFacts, type RunReader } from "../../gate/decide/bound_run.ts";
import { Failure } from "../../host/failure.ts";
import { processEnv } from "../../host/paths.ts";
import { suggest } from "../../host/suggest.ts";
import type { JsonObject } from "../../seal/json.ts";
import type { Workflow } from "../../shuttle/model/workflow.ts";
import { loadRun } from "../../shuttle/runs/read_run.ts";
import { openTools } from "./sound_run.ts";
import { stateTerms } from "./state_terms.ts";
import { describeMissingLog, TiedLogs } from "./tied_logs.ts";

/** The state and fields of a made-up run. */
export interface SupposedRun {
  state: string;
  fields?: JsonObject;
}

/** The start hash of a made-up run. No real run has it. */
const START = "supposed";

/**
 * Returns the facts of a run that has just entered a state, with fields that a person has approved.
 * @throws {Failure} `bad_request` for a state or a field that the workflow lacks.
 */
export function supposeRun(workflow: Workflow, { state, fields = {} }: SupposedRun): RunFacts {
  const { name, edges, terminal, fieldNames } = workflow;
  const require = (kind: string, given: string, known: ReadonlySet<string>): void => {
    if (known.has(given)) return;
    throw new Failure("bad_request", `workflow '${name}' has no ${kind} '${given}'${suggest(given, known)}`);
  };
  require("state", state, new Set(edges.flatMap(({ from, to }) => [from, to])));
  for (const field of Object.keys(fields)) require("field", field, fieldNames);
  const terms = stateTerms(workflow, [{ state, fields }]);
  const vouchers = new Map(Object.keys(fields).map((field) => [field, [null]]));
  return {
    ...{ isSupposed: true, start: START, trail: [{ hash: START }], approvals: [] },
    ...{ state, hasEnded: terminal.has(state), tools: openTools(workflow) },
    terms: terms && { ...terms, vouchers, restricted: [{ position: 0, by: null, enters: true }] },
  };
}

/** Returns a reader that reports every run as being in the supposed state. Only the definition comes from the log. */
export function supposingReader(supposed: SupposedRun): RunReader {
  return async (tie, run) => {
    using logs = new TiedLogs(processEnv);
    const { log } = await logs.find(tie) ?? {};
    if (log === undefined) return { problem: describeMissingLog(tie) };
    const workflow = isPin(tie)
      ? await log.versions.withDigest(tie.name, tie.definition)
      : (await loadRun(log, run))?.workflow;
    return workflow ? supposeRun(workflow, supposed) : { problem: "its definition is no longer in its log" };
  };
}

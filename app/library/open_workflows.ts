import { copyArguments } from "../../clients/typescript/copy_arguments.ts";
import { Failure, messageOf } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import type { JsonObject } from "../../seal/json.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { initKey } from "../../shuttle/keys/manage_keys.ts";
import { describeDamage, type Run } from "../../shuttle/model/run.ts";
import { listRuns, summaryOf } from "../../shuttle/runs/list_runs.ts";
import { cancelRun, startRun } from "../../shuttle/runs/move_run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { runStatus } from "../../shuttle/runs/run_status.ts";
import { advanceWhenApproved } from "../join/advance_when_approved.ts";
import { openShuttle } from "../open_shuttle.ts";
import type { RunState, Workflows } from "./workflows.ts";

/** Opens the workflow engine, and wraps it in the library's API. */
export function openWorkflows(env: Env): Workflows {
  const shuttle = openShuttle({ env });
  const stateOf = (run: Run): Promise<RunState> => runStatus(shuttle, summaryOf(run));
  const close = (): void => shuttle[Symbol.dispose]();
  return {
    define: async (definition) => await defineWorkflow(shuttle, { value: snapshot(definition) }),
    start: async (workflow, run, { agent }) => stateOf(await startRun(shuttle, { workflow, run, agent })),
    async advance(run, { step, agent, from, once, data, waitSecs }) {
      const request = { run, step, agent, from, once, ...snapshot({ data }) };
      return stateOf((await advanceWhenApproved(shuttle, request, { waitSecs })).run);
    },
    cancel: async (run, { agent, reason }) => stateOf(await cancelRun(shuttle, { run, agent, reason })),
    status: async (run) => stateOf(await readRun(shuttle, run)),
    async *list({ open, workflow } = {}) {
      for await (const page of listRuns(shuttle, { open, workflow })) {
        yield* await Promise.all(page.map((run) => runStatus(shuttle, run)));
      }
    },
    async history(run) {
      const { id, damage } = await readRun(shuttle, run);
      if (damage !== undefined) throw new Failure("log_corrupt", `log corrupt: ${describeDamage(id, damage)}`);
      return [...await shuttle.log.entriesOf(id)];
    },
    initKey: async (agent) => (await initKey(shuttle, agent)).key,
    close,
    [Symbol.dispose]: close,
  };
}

/**
 * Copies a value as JSON, so that the caller cannot change it between the time it is signed and the time it is written.
 */
function snapshot(value: object): JsonObject {
  try {
    return copyArguments(value);
  } catch (cause) {
    throw new Failure("bad_request", `only JSON can be recorded: ${messageOf(cause)}`, { cause });
  }
}

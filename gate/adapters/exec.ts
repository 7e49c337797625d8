import { sleep } from "../../host/clock.ts";
import { Failure, messageOf } from "../../host/failure.ts";
import { guardGroup } from "../../host/guard_group.ts";
import { endGroup, spawnGroup } from "../../host/process_group.ts";
import { refuseLostTool } from "../admit/lost_tool.ts";
import type { Admitter, Call, HoldOptions } from "../model/call.ts";
import type { Denial } from "../model/verdict.ts";
import { agentEnv } from "./agent_env.ts";

const POLL_MS = 100;
/** How long a command has between SIGTERM and SIGKILL. With the poll, it is gone within a second of a kill. */
const GRACE_MS = 500;

/** How a gated command ended: it never ran, the gate stopped it, or it exited or was cancelled by the caller. */
export type ExecResult = { denial: Denial; ran: boolean } | { denial?: undefined; code: number };

/**
 * Admits a command, runs it in its own process group, and ends that group once the agent may no longer use the tool.
 * Rules see it as `args.argv`. While it runs, the agent counts as active. It runs only while this process watches it.
 * @throws {Failure} `bad_request` when it cannot be started.
 */
export async function exec(
  gate: Admitter,
  command: Pick<Call, "agentId" | "tool" | "dest"> & { argv: string[] },
  options: HoldOptions = {},
): Promise<ExecResult> {
  const { argv, ...call } = command;
  const verdict = await gate.admit({ ...call, arguments: { argv }, cwd: Deno.cwd(), tracked: true }, options);
  if (verdict.decision === "deny") return { denial: verdict, ran: false };
  // Ignore a failed report: the command has ended anyway, and a call with no outcome stays listed for the operator.
  const report = (outcome: "ok" | "error" | "cancelled"): Promise<unknown> =>
    gate.reportOutcome(verdict.callId ?? "", outcome).catch(() => {});
  let child: Deno.ChildProcess;
  try {
    child = spawnGroup(argv, { clearEnv: true, env: agentEnv() });
  } catch (error) {
    await report("error");
    throw new Failure("bad_request", `cannot start '${argv[0]}': ${messageOf(error)}`);
  }
  await using guard = guardGroup(child.pid, { graceMs: GRACE_MS, needsBeats: true });
  const done = new AbortController();
  const signal = AbortSignal.any([done.signal, ...options.signal ? [options.signal] : []]);
  const denial = await Promise.race([
    child.status.then(() => undefined),
    untilStopped(gate, call, { signal, onAllowed: guard.beat }),
  ]);
  done.abort();
  // End any processes that the command left running, because a later kill could not stop them.
  await endGroup(child, GRACE_MS);
  const { code } = await child.status;
  await report(denial !== undefined || options.signal?.aborted ? "cancelled" : code === 0 ? "ok" : "error");
  return denial === undefined ? { code } : { denial, ran: true };
}

async function untilStopped(
  gate: Admitter,
  { agentId, tool }: Pick<Call, "agentId" | "tool">,
  { signal, onAllowed }: { signal: AbortSignal; onAllowed: () => void },
): Promise<Denial | undefined> {
  for (await sleep(POLL_MS, signal); !signal.aborted; await sleep(POLL_MS, signal)) {
    const denial = await refuseLostTool(gate, { agentId, tool }, { active: true, isPaidFor: true });
    if (denial !== undefined) return denial;
    onAllowed();
  }
  return undefined;
}

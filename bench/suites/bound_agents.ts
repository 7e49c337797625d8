// A bound agent beside an unbound one, with 1,000,000 records in the workflow log.
import assert from "node:assert/strict";
import { openShuttle } from "../../app/open_shuttle.ts";
import { sleep } from "../../host/clock.ts";
import { startRun } from "../../shuttle/runs/move_run.ts";
import { openGateAt } from "../gate_data.ts";
import { findWrk, repliesPerSec, send, startSidecar } from "../http_load.ts";
import { HEDDLE, medianMs, reportRatio, runOk, scratch } from "../measure.ts";
import { writeUnsealedLog } from "../workflow_data.ts";

const RECORDS = Number(Deno.env.get("HEDDLE_BENCH_RECORDS") ?? 1_000_000);
const TARGET = { atLeast: 0.8 };
const TOOL = "read_text_file";
const CALLS_PER_ROUND = 1024;
const WRITE_EVERY_MS = 20;

const WORKFLOW = {
  name: "release",
  initial: "draft",
  terminal: ["done"],
  states: { reviewed: { tools: [TOOL] } },
  transitions: [
    { step: "review", from: "draft", to: "reviewed", by: ["reviewer"] },
    { step: "finish", from: "reviewed", to: "done" },
  ],
};

export default async function boundAgents(): Promise<void> {
  using temporary = scratch();
  const home = temporary.dir;
  const heddle = (line: string): string => runOk([HEDDLE, ...line.split(" ")], { HEDDLE_HOME: home });
  writeUnsealedLog(`${home}/shuttle`, RECORDS);
  for (const agent of ["bound", "unbound"]) {
    heddle(`gate ensure --agent ${agent} --idle none`);
    heddle(`gate policy --agent ${agent} --tools ${TOOL},deploy`);
  }
  Deno.writeTextFileSync(`${home}/workflow.json`, JSON.stringify(WORKFLOW));
  runOk([HEDDLE, "define", `${home}/workflow.json`], { HEDDLE_HOME: home });
  heddle("keys init reviewer");
  heddle("start release r1 --agent coder");
  heddle("advance r1 --step review --agent reviewer");
  heddle("gate bind --agent bound --run r1");

  await measureSidecar(home);
  await measureInProcess(home);
  await measureHook(home);
}

async function measureHook(home: string): Promise<void> {
  const event = { hook_event_name: "PreToolUse", session_id: "s", cwd: "/", tool_name: TOOL, tool_input: {} };
  Deno.writeTextFileSync(`${home}/event.json`, JSON.stringify(event));
  const line = 'exec "$0" gate hook --host claude-code --agent "$1" < "$HEDDLE_HOME/event.json"';
  const hook = (agent: string) => () => runOk(["sh", "-c", line, HEDDLE, agent], { HEDDLE_HOME: home });
  const ms = await medianMs({ bound: hook("bound"), unbound: hook("unbound") });
  report("a hook process for each call", { bound: 1000 / ms.bound, unbound: 1000 / ms.unbound });
}

function report(what: string, rates: { bound: number; unbound: number }): void {
  reportRatio(`${what}, bound beside unbound`, { ours: rates.bound, theirs: rates.unbound, unit: "admits/s" }, TARGET);
}

async function measureSidecar(home: string): Promise<void> {
  const wrk = findWrk();
  if (wrk === undefined) return;
  await using sidecar = await startSidecar(home);
  const load = (agent_id: string, tool = TOOL) => ({ url: `${sidecar.url}/admit`, body: { agent_id, tool } });
  const loads = [load("bound"), load("unbound")];
  for (const connections of [1, 64]) {
    const [bound = NaN, unbound = NaN] = repliesPerSec(loads, { wrk, dir: home, connections, secs: 1, rounds: 5 });
    report(`sidecar, ${connections} at once`, { bound, unbound });
  }
  for (const each of loads) assert.equal((await send(each)).decision, "allow");
  assert.equal((await send(load("bound", "deploy"))).decision, "deny");
}

async function measureInProcess(home: string): Promise<void> {
  await using gate = await openGateAt(home);
  const round = (agentId: string, atOnce: number) => () =>
    Promise.all(Array.from({ length: atOnce }, async () => {
      for (let done = 0; done < CALLS_PER_ROUND / atOnce; done++) {
        assert.equal((await gate.admit({ agentId, tool: TOOL })).decision, "allow");
      }
    }));
  async function measure(what: string, atOnce: number): Promise<void> {
    const ms = await medianMs({ bound: round("bound", atOnce), unbound: round("unbound", atOnce) }, 15);
    report(what, { bound: CALLS_PER_ROUND * 1000 / ms.bound, unbound: CALLS_PER_ROUND * 1000 / ms.unbound });
  }
  for (const atOnce of [1, 64]) await measure(`in process, ${atOnce} at once`, atOnce);

  using shuttle = openShuttle({ env: (name) => name === "HEDDLE_HOME" ? home : undefined });
  const done = new AbortController();
  const writing = (async () => {
    for (let count = 0; !done.signal.aborted; await sleep(WRITE_EVERY_MS)) {
      await startRun(shuttle, { workflow: "ticket", run: `other-${count++}`, agent: "coder" });
    }
  })();
  await measure(`in process, 64 at once, with another run written every ${WRITE_EVERY_MS} ms`, 64).finally(() =>
    done.abort()
  );
  await writing;
}

// Calls that each name another of 10,000 open runs, beside the same calls by an agent with no workflow.
import assert from "node:assert/strict";
import { openShuttle } from "../../app/open_shuttle.ts";
import { advanceRun, startRun } from "../../shuttle/runs/move_run.ts";
import { findWrk, repliesPerSec, send, startSidecar } from "../http_load.ts";
import { HEDDLE, peakMb, reportFigure, reportRatio, runOk, scratch } from "../measure.ts";

const RUNS = Number(Deno.env.get("HEDDLE_BENCH_RUNS") ?? 10_000);
const CONNECTIONS = 64;
const RULE = { id: "that-build", require: "args.digest == run.digest" };

const WORKFLOW = {
  name: "release",
  initial: "draft",
  terminal: ["done"],
  transitions: [
    { step: "build", from: "draft", to: "ready", by: ["ci"], sets: ["digest"] },
    { step: "finish", from: "ready", to: "done" },
  ],
  states: {
    ready: {
      tools: ["deploy", "counted"],
      rules: [RULE, { id: "count", tools: ["counted"], limit: { calls: 1_000_000 } }],
    },
  },
};

const UNBOUND = { idle: "none", tools: ["*"] };
const AGENTS = {
  unbound: UNBOUND,
  pinned: { ...UNBOUND, workflows: [{ name: "release", tools: ["deploy", "counted"], run: "args.release" }] },
};

export default async function manyRuns(): Promise<void> {
  const wrk = findWrk();
  if (wrk === undefined) return;
  using temporary = scratch();
  const home = temporary.dir;
  await fill(home);
  await using sidecar = await startSidecar(home);
  const url = `${sidecar.url}/calls`;
  const calls = (agent_id: string, tool: string) =>
    // The stride keeps neighbouring calls from naming runs that were written together.
    Array.from({ length: RUNS }, (_, at) => at * 7919 % RUNS).map((run) => {
      return { agent_id, tool, arguments: { release: `r${run}`, digest: `d${run}` } };
    });

  const [waiting, startMs] = [calls("pinned", "deploy"), performance.now()];
  await Promise.all(Array.from({ length: CONNECTIONS }, async () => {
    for (let body; (body = waiting.pop());) assert.equal((await send({ url, body })).decision, "allow");
  }));
  const firstRate = RUNS * 1000 / (performance.now() - startMs);
  reportFigure("each run's first call, which verifies its signatures", { value: firstRate, unit: "admits/s" });

  const bodies = [calls("unbound", "deploy"), calls("pinned", "deploy"), calls("pinned", "counted")];
  const loads = bodies.map((body) => ({ url, body }));
  const options = { wrk, dir: home, connections: CONNECTIONS, secs: 1, rounds: 5 };
  const [theirs = NaN, ruled = NaN, counted = NaN] = repliesPerSec(loads, options);
  for (const [what, ours] of [["a rule on a field", ruled], ["that rule and a limit", counted]] as const) {
    reportRatio(`${RUNS} runs, ${what}, beside unbound`, { ours, theirs, unit: "admits/s" }, { atLeast: 0.7 });
  }
  reportFigure("the sidecar's peak memory", { value: peakMb(sidecar.pid), unit: "MB" });
  for (const [body] of bodies) assert.equal((await send({ url, body })).decision, "allow");
  const wrong = { agent_id: "pinned", tool: "deploy", arguments: { release: "r0", digest: "d1" } };
  assert.equal((await send({ url, body: wrong })).rule, RULE.id);
}

async function fill(home: string): Promise<void> {
  const heddle = (...args: string[]): string => runOk([HEDDLE, ...args], { HEDDLE_HOME: home });
  Deno.writeTextFileSync(`${home}/workflow.json`, JSON.stringify(WORKFLOW));
  Deno.writeTextFileSync(`${home}/policy.json`, JSON.stringify({ agents: AGENTS }));
  heddle("define", `${home}/workflow.json`);
  heddle("keys", "init", "ci");
  heddle("gate", "apply", `${home}/policy.json`);
  using shuttle = openShuttle({ env: (name) => name === "HEDDLE_HOME" ? home : undefined });
  for (let at = 0; at < RUNS; at++) {
    await startRun(shuttle, { workflow: "release", run: `r${at}`, agent: "pinned" });
    await advanceRun(shuttle, { run: `r${at}`, step: "build", agent: "ci", data: { digest: `d${at}` } });
  }
}

// Durable admissions through the sidecar: `/calls` beside OPA, and `/admit` beside DeadBolt.
import assert from "node:assert/strict";
import {
  findWrk,
  latencyMs,
  repliesPerSec,
  send,
  type Server,
  startOpa,
  startServer,
  startSidecar,
  TOKEN,
} from "../http_load.ts";
import { findPeer, peakMb, reportFigure, reportRatio, scratch } from "../measure.ts";

const FLEET = Array.from({ length: 500 }, (_, index) => `agent-${index}`);
const TOOLS = ["read_file", "write_file", "search"];
const ARGUMENTS = { path: "src/parser.ts", line: 120, text: "return tokens.next();" };
const ROUNDS = { secs: 2, rounds: 7 };
const unit = "admits/s";

/** The same checks on a lease and its parent, over data that OPA holds in memory. */
const REGO = `package gate
leases := ${
  JSON.stringify(Object.fromEntries(["worker", ...FLEET].map((id) => [id, {
    ...{ state: "active", expires_at: 4e9, tools: TOOLS, clips: [] },
    lineage: id === "worker" ? [id] : [id, "worker"],
  }])))
}
default allow := false
allow if { every id in leases[input.agent_id].lineage { holds(leases[id]) } }
holds(lease) if {
  lease.state == "active"
  time.now_ns() < lease.expires_at * 1e9
  input.tool in lease.tools
  not input.tool in lease.clips
}`;

const call = (agent_id: string, tool = "write_file") => ({ agent_id, tool });

/** Gives a sidecar, ours or DeadBolt's, a worker with many children, and checks that it allows and denies. */
async function populate({ url }: Server, children: readonly string[]): Promise<void> {
  await send({ url: `${url}/ensure`, body: { agent_id: "worker", activity_renewal: true } });
  await send({ url: `${url}/policy`, body: { agent_id: "worker", tools: TOOLS } });
  for (const child of children) await send({ url: `${url}/register_child`, body: { parent: "worker", child } });
  assert.equal((await send({ url: `${url}/admit`, body: call("worker", "shell") })).decision, "deny");
}

/** A lease that had expired under load would have been denied quickly, and flattered the figure. */
async function requireAllowed({ url }: Server, agent: string): Promise<void> {
  assert.equal((await send({ url: `${url}/admit`, body: call(agent) })).decision, "allow");
}

export default async function admits(): Promise<void> {
  const wrk = findWrk();
  if (wrk === undefined) return;
  using home = scratch();
  await using ours = await startSidecar(home.dir, ["--lease-ttl-secs", "3600"]);
  await populate(ours, FLEET);
  await besideOpa(ours, { wrk, dir: home.dir });
  await besideDeadbolt(ours, { wrk, dir: home.dir });
  await requireAllowed(ours, "agent-7");
  reportFigure("the sidecar's peak memory", { value: peakMb(ours.pid), unit: "MB" }, { atMost: 150 });
}

async function besideOpa(ours: Server, tools: { wrk: string; dir: string }): Promise<void> {
  const opa = findPeer("opa", "micromamba install opa");
  if (opa === undefined) return;
  const rego = `${tools.dir}/gate.rego`;
  Deno.writeTextFileSync(rego, REGO);
  await using logging = await startOpa(opa, rego, `${tools.dir}/opa.log`);
  await using silent = await startOpa(opa, rego);
  const urls = [logging, silent].map(({ url }) => `${url}/v1/data/gate/allow`);
  for (const [tool, result] of [["write_file", true], ["shell", false]] as const) {
    for (const url of urls) assert.equal((await send({ url, body: { input: call("agent-7", tool) } })).result, result);
  }
  for (const [what, agents] of [["one agent", ["worker"]], [`${FLEET.length} agents under a parent`, FLEET]] as const) {
    const body = agents.map((agent) => ({ ...call(agent), arguments: ARGUMENTS }));
    const loads = [
      { url: `${ours.url}/calls`, body },
      ...urls.map((url) => ({ url, body: body.map((input) => ({ input })) })),
    ];
    const [rate = NaN, logged = NaN, unlogged = NaN] = repliesPerSec(loads, { ...tools, ...ROUNDS, connections: 64 });
    reportRatio(`${what}, beside OPA with its decision log`, { ours: rate, theirs: logged, unit }, { atLeast: 2.5 });
    reportRatio(`${what}, beside OPA recording nothing`, { ours: rate, theirs: unlogged, unit }, { atLeast: 1.5 });
  }
}

async function besideDeadbolt(ours: Server, tools: { wrk: string; dir: string }): Promise<void> {
  const deadbolt = findPeer("deadbolt", "cargo install n11-deadbolt");
  if (deadbolt === undefined) return;
  const env = {
    DEADBOLT_TOKEN: TOKEN,
    DEADBOLT_DB: `${tools.dir}/peer.db`,
    DEADBOLT_EVENTS: `${tools.dir}/peer.jsonl`,
  };
  await using theirs = await startServer(
    (address) => [deadbolt, "serve", "--bind", address, "--lease-ttl-secs", "3600"],
    env,
  );
  await populate(theirs, []);
  const loads = [ours, theirs].map(({ url }) => ({ url: `${url}/admit`, body: call("worker") }));
  const options = { ...tools, ...ROUNDS, reconnect: true };
  const [rate = NaN, theirRate = NaN] = repliesPerSec(loads, { ...options, connections: 32 });
  reportRatio("32 callers, a connection a request, beside DeadBolt", { ours: rate, theirs: theirRate, unit }, {
    atLeast: 5,
  });
  const [latency = NaN, theirLatency = NaN] = latencyMs(loads, { ...options, connections: 1 });
  reportRatio("one caller's median latency, beside DeadBolt", { ours: latency, theirs: theirLatency, unit: "ms" }, {
    atMost: 0.5,
  });
  await requireAllowed(theirs, "worker");
}

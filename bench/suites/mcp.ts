// What the MCP proxy adds to the same echo server called directly.
import { RUNTIME_FLAGS } from "../../host/self.ts";
import { openDatabase } from "../../host/sqlite.ts";
import { findWrk, repliesPerSec, startServer, startSidecar, TOKEN } from "../http_load.ts";
import { type Client, type Echo, httpClient, stdioClient } from "../mcp_clients.ts";
import { findPeer, HEDDLE, median, medianMs, reportRatio, runOk, scratch } from "../measure.ts";

const ECHO = [Deno.execPath(), ...RUNTIME_FLAGS, `${import.meta.dirname}/../echo_server.ts`];
const IN_FLIGHT = 64;
const ROUNDS = 5;
const ROUND_CALLS = 20_000;
const LONG_RUN_CALLS = Number(Deno.env.get("HEDDLE_BENCH_CALLS") ?? 1_000_000);
const SMALL = { text: "hello" };
const LARGE = { text: 'export const café = "a line of a source file, as a tool would read it";\n', repeat: 70_000 };

export default async function mcp(): Promise<void> {
  using home = scratch();
  const env = { HEDDLE_HOME: home.dir, DEADBOLT_TOKEN: TOKEN };
  runOk([HEDDLE, "gate", "ensure", "--agent", "a", "--idle", "none"], env);
  runOk([HEDDLE, "gate", "policy", "--agent", "a", "--tools", "echo"], env);
  await using sidecar = await startSidecar(home.dir);
  const proxy = (...flags: string[]) =>
    stdioClient([HEDDLE, "gate", "mcp-proxy", "--agent", "a", ...flags, "--", ...ECHO], env);
  await using direct = stdioClient(ECHO, {});
  await using onStore = proxy();
  await using viaSidecar = proxy("--serve-sock", sidecar.url);
  for (const client of [direct, onStore, viaSidecar]) await callsPerSec(client, ROUND_CALLS);

  await measureLatency(home.dir, { direct, onStore, viaSidecar });
  await measureThroughput(home.dir, sidecar.url, { onStore, viaSidecar });
  await measureLarge("results of 5 MB", { direct, proxied: onStore }, LARGE);
  await measureLarge("5 MB both ways", { direct, proxied: onStore }, { text: LARGE.text.repeat(LARGE.repeat) });
  await measureHttp(env);
  await besideDeadbolt(home.dir, { direct, onStore });
  await using fresh = proxy();
  await measureMemory(fresh);
}

async function measureLatency(
  dir: string,
  clients: Record<"direct" | "onStore" | "viaSidecar", Client>,
): Promise<void> {
  using db = openDatabase(`${dir}/yardstick.db`, { durable: true });
  db.exec("CREATE TABLE rows (text TEXT)");
  const insert = db.prepare("INSERT INTO rows VALUES (?)");
  const rounds: Record<"commit" | keyof typeof clients, number>[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const one = async (job: () => unknown): Promise<number> => (await medianMs({ job }, 1000)).job * 1000;
    rounds.push({
      commit: await one(() => insert.run("a short row")),
      direct: await one(() => clients.direct.call(SMALL)),
      onStore: await one(() => clients.onStore.call(SMALL)),
      viaSidecar: await one(() => clients.viaSidecar.call(SMALL)),
    });
  }
  const theirs = median(rounds.map(({ commit }) => commit));
  const added = (route: keyof typeof clients) => median(rounds.map((round) => round[route] - round.direct));
  const what = "added to a call, beside one durable commit";
  reportRatio(`${what}, on the store`, { ours: added("onStore"), theirs, unit: "µs" }, { atMost: 4.5 });
  reportRatio(`${what}, through a sidecar`, { ours: added("viaSidecar"), theirs, unit: "µs" }, { atMost: 4.5 });
}

async function measureThroughput(
  dir: string,
  url: string,
  clients: Record<"onStore" | "viaSidecar", Client>,
): Promise<void> {
  const wrk = findWrk();
  if (wrk === undefined) return;
  const loads = [{ url: `${url}/admit`, body: { agent_id: "a", tool: "echo" } }];
  const rounds: Record<"admits" | keyof typeof clients, number>[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const [admits = NaN] = repliesPerSec(loads, { wrk, dir, connections: IN_FLIGHT, secs: 1, rounds: 1 });
    const onStore = await callsPerSec(clients.onStore, ROUND_CALLS);
    rounds.push({ admits, onStore, viaSidecar: await callsPerSec(clients.viaSidecar, ROUND_CALLS) });
  }
  const beside = (route: keyof typeof clients) => ({
    ours: median(rounds.map((round) => round[route])),
    theirs: median(rounds.map(({ admits }) => admits)),
    unit: "a second",
  });
  const what = `${IN_FLIGHT} calls in flight, beside the sidecar's admits`;
  reportRatio(`${what}, on the store`, beside("onStore"), { atLeast: 0.67 });
  reportRatio(`${what}, through a sidecar`, beside("viaSidecar"));
}

async function measureLarge(
  what: string,
  clients: Record<"direct" | "proxied", Pick<Client, "call">>,
  args: Echo,
): Promise<void> {
  const ms = await medianMs({ direct: () => clients.direct.call(args), proxied: () => clients.proxied.call(args) }, 15);
  const rates = { ours: 1000 / ms.proxied, theirs: 1000 / ms.direct, unit: "a second" };
  reportRatio(`${what}, beside no proxy`, rates, { atLeast: 0.5 });
}

async function measureHttp(env: Record<string, string>): Promise<void> {
  await using server = await startServer((address) => [...ECHO, address.replace(/.*:/, "")]);
  const argv = (
    address: string,
  ) => [HEDDLE, "gate", "mcp-proxy", "--agent", "a", "--url", server.url, "--listen", address];
  await using proxy = await startServer(argv, { ...env, HEDDLE_MCP_TOKEN: TOKEN });
  const [direct, proxied] = [httpClient(server.url, TOKEN), httpClient(proxy.url, TOKEN)];
  const ms = await medianMs({ direct: () => direct.call(SMALL), proxied: () => proxied.call(SMALL) }, 2000);
  reportRatio("a call with HTTP on both sides, beside no proxy", { ours: ms.proxied, theirs: ms.direct, unit: "ms" });
  await measureLarge("results of 5 MB with HTTP on both sides", { direct, proxied }, LARGE);
}

async function besideDeadbolt(dir: string, { direct, onStore }: Record<"direct" | "onStore", Client>): Promise<void> {
  const deadbolt = findPeer("deadbolt", "cargo install n11-deadbolt");
  if (deadbolt === undefined) return;
  const env = { DEADBOLT_DB: `${dir}/peer.db`, DEADBOLT_EVENTS: `${dir}/peer.jsonl` };
  runOk([deadbolt, "--lease-ttl-secs", "3600", "ensure", "--agent", "a"], env);
  runOk([deadbolt, "policy", "--agent", "a", "--tools", "echo"], env);
  await using peer = stdioClient([deadbolt, "mcp-proxy", "--agent", "a", "--", ...ECHO], env);
  const one = async (client: Client): Promise<number> => (await medianMs({ job: () => client.call(SMALL) }, 1000)).job;
  const [base, ours, theirs] = [await one(direct), await one(onStore), await one(peer)];
  const added = { ours: (ours - base) * 1000, theirs: (theirs - base) * 1000, unit: "µs" };
  reportRatio("added to a call, beside DeadBolt's proxy", added, { atMost: 0.5 });
  const rates = {
    ours: await callsPerSec(onStore, ROUND_CALLS),
    theirs: await callsPerSec(peer, 2000),
    unit: "a second",
  };
  reportRatio(`${IN_FLIGHT} calls in flight, beside DeadBolt's proxy`, rates, { atLeast: 2 });
}

async function measureMemory(proxy: Client): Promise<void> {
  const residentMb: number[] = [];
  for (let part = 0; part < 20; part++) {
    await callsPerSec(proxy, LONG_RUN_CALLS / 20);
    residentMb.push(Number(/VmRSS:\s*(\d+)/.exec(Deno.readTextFileSync(`/proc/${proxy.pid}/status`))?.[1]) / 1024);
  }
  const [theirs, ours] = [median(residentMb.slice(2, 7)), median(residentMb.slice(-5))];
  const what = `memory at the end of ${LONG_RUN_CALLS.toLocaleString("en-US")} calls, beside a quarter of the way`;
  reportRatio(what, { ours, theirs, unit: "MB" }, { atMost: 1.1 });
}

async function callsPerSec(client: Client, count: number): Promise<number> {
  const startMs = performance.now();
  let left = count;
  await Promise.all(Array.from({ length: IN_FLIGHT }, async () => {
    while (left-- > 0) await client.call(SMALL);
  }));
  return count / (performance.now() - startMs) * 1000;
}

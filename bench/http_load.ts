// Servers on loopback, and wrk to load them.
import { sleep } from "../host/clock.ts";
import { findPeer, HEDDLE, median, runOk } from "./measure.ts";

const START_TRIES = 600;
const START_POLL_MS = 50;

/** The operator's token of a sidecar under measurement. */
export const TOKEN = "bench-operator-token";

/** A server that ends when it is disposed of. */
export interface Server extends AsyncDisposable {
  url: string;
  pid: number;
}

/** One request, to be sent over and over; or, when `body` is an array, each of those in turn. */
export interface Load {
  url: string;
  body: unknown;
}

/** Finds wrk, or says how to install it. */
export function findWrk(): string | undefined {
  return findPeer("wrk", "apt install wrk");
}

/** Starts a sidecar on the state under `home`. */
export function startSidecar(home: string, flags: readonly string[] = []): Promise<Server> {
  const env = { HEDDLE_HOME: home, DEADBOLT_TOKEN: TOKEN };
  return startServer((address) => [HEDDLE, "gate", "serve", "--bind", address, ...flags], env);
}

/** Starts OPA on a Rego file. With `log`, it writes each decision there, unsynced, as its nearest thing to evidence. */
export function startOpa(opa: string, regoPath: string, log?: string): Promise<Server> {
  const flags = log === undefined ? ["--log-level=error"] : ["--log-level=error", "--set=decision_logs.console=true"];
  const run = (address: string) => [opa, "run", "--server", "--skip-version-check", `--addr=${address}`, ...flags];
  return startServer((address) => ["sh", "-c", 'exec "$@" 2>"$0"', log ?? "/dev/null", ...run(address), regoPath]);
}

/** Starts a server on a free loopback port, and waits until it listens. */
export async function startServer(argvFor: (address: string) => string[], env = {}): Promise<Server> {
  const probe = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const { hostname, port } = probe.addr;
  probe.close();
  const [program = "", ...args] = argvFor(`${hostname}:${port}`);
  const child = new Deno.Command(program, { args, env, stdout: "null" }).spawn();
  const stop = () => child[Symbol.asyncDispose]();
  for (let tries = 0; tries < START_TRIES; tries++) {
    const isUp = await Deno.connect({ hostname, port }).then((connection) => (connection.close(), true), () => false);
    if (isUp) return { url: `http://${hostname}:${port}`, pid: child.pid, [Symbol.asyncDispose]: stop };
    await sleep(START_POLL_MS);
  }
  await stop();
  throw new Error(`${[program, ...args].join(" ")} did not start listening`);
}

/** Sends one request, and gives the JSON of its reply. */
export async function send({ url, body }: Load): Promise<Record<string, unknown>> {
  const headers = { "x-deadbolt-token": TOKEN };
  return await (await fetch(url, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** How wrk loads a server. */
export interface LoadOptions {
  wrk: string;
  dir: string;
  connections: number;
  secs: number;
  rounds: number;
  /** Whether each request has a connection of its own. */
  reconnect?: boolean;
}

/** Loads each in turn, round after round, so that noise falls on all alike. Gives each one's median replies a second. */
export function repliesPerSec(loads: readonly Load[], options: LoadOptions): number[] {
  return inRounds(loads, options, (report) => Number(/Requests\/sec:\s*([\d.]+)/.exec(report)?.[1]));
}

/** As {@link repliesPerSec}, giving each one's median latency in ms. */
export function latencyMs(loads: readonly Load[], options: LoadOptions): number[] {
  return inRounds(loads, options, (report) => {
    const [, value, unit] = /50%\s+([\d.]+)(us|ms|s)/.exec(report) ?? [];
    return Number(value) * (unit === "us" ? 0.001 : unit === "ms" ? 1 : 1000);
  });
}

function inRounds(loads: readonly Load[], options: LoadOptions, read: (report: string) => number): number[] {
  const { wrk, dir, connections, secs, rounds, reconnect } = options;
  const run = ({ url, body }: Load, secs: number): number => {
    const bodies = [body].flat().map((each) => `[==[${JSON.stringify(each)}]==]`);
    const script = `wrk.method = "POST"; wrk.headers["x-deadbolt-token"] = "${TOKEN}"
      ${reconnect ? 'wrk.headers["connection"] = "close"' : ""}
      local requests, sent = {}, 0
      function init() for n, body in ipairs({${bodies}}) do requests[n] = wrk.format(nil, nil, nil, body) end end
      function request() sent = sent + 1; return requests[sent % #requests + 1] end`;
    Deno.writeTextFileSync(`${dir}/load.lua`, script);
    const flags = ["-t1", `-c${connections}`, `-d${secs}s`, "--timeout=10s", "--latency", "-s", `${dir}/load.lua`];
    const report = runOk([wrk, ...flags, url]);
    if (/Non-2xx|Socket errors/.test(report)) throw new Error(`${url} failed under load:\n${report}`);
    return read(report);
  };
  for (const load of loads) run(load, 1);
  const figures = Array.from({ length: rounds }, () => loads.map((load) => run(load, secs)));
  return loads.map((_, index) => median(figures.map((round) => round[index] ?? NaN)));
}

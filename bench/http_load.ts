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

/** One request, to be sent over and over. */
export interface Load {
  url: string;
  body: unknown;
}

/** Finds wrk, or says how to install it. */
export function findWrk(): string | undefined {
  return findPeer("wrk", "apt install wrk");
}

/** Starts a sidecar on the state under `home`. */
export function startSidecar(home: string): Promise<Server> {
  const env = { HEDDLE_HOME: home, DEADBOLT_TOKEN: TOKEN };
  return startServer((address) => [HEDDLE, "gate", "serve", "--bind", address], env);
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

/** Loads each in turn, round after round, so that noise falls on all alike. Gives each one's median replies a second. */
export function repliesPerSec(
  loads: readonly Load[],
  options: { wrk: string; dir: string; connections: number; secs: number; rounds: number },
): number[] {
  const { wrk, dir, connections, secs, rounds } = options;
  const run = ({ url, body }: Load, secs: number): number => {
    const script = `wrk.method = "POST"; wrk.headers["x-deadbolt-token"] = "${TOKEN}"; wrk.body = [==[${
      JSON.stringify(body)
    }]==]`;
    Deno.writeTextFileSync(`${dir}/load.lua`, script);
    const report = runOk([wrk, "-t1", `-c${connections}`, `-d${secs}s`, "-s", `${dir}/load.lua`, url]);
    if (/Non-2xx|Socket errors/.test(report)) throw new Error(`${url} failed under load:\n${report}`);
    return Number(/Requests\/sec:\s*([\d.]+)/.exec(report)?.[1]);
  };
  for (const load of loads) run(load, 1);
  const rates = Array.from({ length: rounds }, () => loads.map((load) => run(load, secs)));
  return loads.map((_, index) => median(rates.map((round) => round[index] ?? NaN)));
}

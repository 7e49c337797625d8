// The workflow log on PostgreSQL: its cost as it grows, and steps through three sidecars beside pgbench.
import assert from "node:assert/strict";
import { openGate } from "../../app/open_gate.ts";
import { openShuttle } from "../../app/open_shuttle.ts";
import { startRun } from "../../shuttle/runs/move_run.ts";
import { findPostgres, type PostgresServer, startPostgres } from "../../tests/postgres_server.ts";
import { findWrk, type Server, startServer, TOKEN } from "../http_load.ts";
import { HEDDLE, median, medianMs, reportRatio, runOk, scratch } from "../measure.ts";
import { TICKET, writeUnsealedLog } from "../workflow_data.ts";

const LARGE_RECORDS = Number(Deno.env.get("HEDDLE_BENCH_RECORDS") ?? 1_000_000);
const SAME = { atMost: 1.2 };
const SIDECARS = 3;
const CONNECTIONS = 21;
const RUNS_PER_SIDECAR = 2000;
const SECS = 3;
const ROUNDS = 3;
const GATED = { ...TICKET, name: "gated", states: { open: { tools: ["read"] } } };

type Env = Record<string, string>;

export default async function sharedLog(): Promise<void> {
  if (findPostgres() === undefined) return console.log("  skipped: PostgreSQL is missing (apt install postgresql)");
  using home = scratch();
  await using server = await startPostgres();
  const small = prepare(server, { dir: home.dir, records: 10 });
  await compareSizes(small, prepare(server, { dir: home.dir, records: LARGE_RECORDS }));
  const wrk = findWrk();
  if (wrk !== undefined) await compareRates(server, { env: small, wrk });
}

/** Makes a shared log of some size by moving a file, with an agent that is bound to a run of it. */
function prepare(server: PostgresServer, { dir, records }: { dir: string; records: number }): Env {
  const env = {
    HEDDLE_HOME: `${dir}/${records}`,
    HEDDLE_STORE: `${server.url}?schema=log${records}`,
    DEADBOLT_TOKEN: TOKEN,
  };
  writeUnsealedLog(`${env.HEDDLE_HOME}/shuttle`, records);
  Deno.writeTextFileSync(`${dir}/gated.json`, JSON.stringify({ ...GATED, type: undefined, at: undefined }));
  for (
    const line of [
      ...[
        "move-log",
        `define ${dir}/gated.json`,
        "gate ensure --agent bench --idle none",
        "gate policy --agent bench --tools read",
      ],
      ...["start gated bound --agent bench", "gate bind --agent bench --run bound"],
      `gate credential issue --agent bench --id bench --out ${env.HEDDLE_HOME}/secret`,
    ]
  ) runOk([HEDDLE, ...line.split(" ")], env);
  return env;
}

async function startRuns(env: Env, ids: string[]): Promise<void> {
  using shuttle = openShuttle({ env: (name) => env[name] });
  await Promise.all(ids.map((run) => startRun(shuttle, { workflow: "ticket", run, agent: "bench" })));
}

async function compareSizes(small: Env, large: Env): Promise<void> {
  const sizes = `at ${LARGE_RECORDS.toLocaleString("en-US")} records, beside 10`;
  const command = (env: Env, line: string) => (round: number) =>
    runOk([HEDDLE, ...line.replace("RUN", `new-${round}`).split(" ")], env);
  const [start, advance] = ["start ticket RUN --agent bench", "advance RUN --step claim --agent bench"];
  const { ours, theirs } = await medianMs({
    startLarge: command(large, start),
    startSmall: command(small, start),
    ours: command(large, advance),
    theirs: command(small, advance),
  }, 11);
  reportRatio(`advance ${sizes}`, { ours, theirs, unit: "ms" }, SAME);

  await using largeGate = await openGate({}, { env: (name) => large[name] });
  await using smallGate = await openGate({}, { env: (name) => small[name] });
  const admit = (gate: typeof largeGate) => async () =>
    assert.equal((await gate.admit({ agentId: "bench", tool: "read" })).decision, "allow");
  const admissions = await medianMs({ ours: admit(largeGate), theirs: admit(smallGate) }, 501);
  reportRatio(`a bound admission ${sizes}`, { ...admissions, unit: "ms" }, SAME);
}

async function compareRates(server: PostgresServer, { env, wrk }: { env: Env; wrk: string }): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const sidecars: Server[] = [];
  while (sidecars.length < SIDECARS) {
    sidecars.push(stack.use(await startServer((address) => [HEDDLE, "gate", "serve", "--bind", address], env)));
  }
  const lineBytes = await server.sql("SELECT length(text) FROM log10.run_lines ORDER BY seq DESC LIMIT 1");
  await server.sql("CREATE TABLE lines (seq bigserial PRIMARY KEY, text text)");
  server.writeFile("insert.sql", `INSERT INTO lines (text) VALUES (repeat('x', ${lineBytes}));`);
  const [ours, theirs]: [number[], number[]] = [[], []];
  // The first round warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    const prefixes = sidecars.map((_, at) => `load-${round}-${at}-`);
    await startRuns(env, prefixes.flatMap((prefix) => Array.from({ length: RUNS_PER_SIDECAR }, (_, n) => prefix + n)));
    const rates = await Promise.all(
      sidecars.map(({ url }, at) => stepsPerSec(url, { env, wrk, prefix: prefixes[at] ?? "" })),
    );
    ours.push(rates.reduce((sum, rate) => sum + rate));
    const flags = ["-n", "-Mprepared", `-c${SIDECARS * CONNECTIONS}`, `-T${SECS}`, "-finsert.sql"];
    theirs.push(Number(/tps = ([\d.]+)/.exec(await server.run("pgbench", ...flags, server.url))?.[1]));
  }
  const rates = { ours: median(ours.slice(1)), theirs: median(theirs.slice(1)), unit: "a second" };
  reportRatio("steps on different runs through three sidecars, beside pgbench with one insert a transaction", rates, {
    atLeast: 0.5,
  });
}

/** Claims each of a sidecar's runs in turn, and then adds notes to them. */
async function stepsPerSec(
  url: string,
  { env, wrk, prefix }: { env: Env; wrk: string; prefix: string },
): Promise<number> {
  const script = `${env.HEDDLE_HOME}/${prefix}.lua`;
  const secret = Deno.readTextFileSync(`${env.HEDDLE_HOME}/secret`);
  // wrk asks for one request that it never sends, so run 0 is used for that alone.
  Deno.writeTextFileSync(
    script,
    `local sent = -2
    function request()
      sent = sent + 1
      local run = sent < 0 and 0 or 1 + sent % ${RUNS_PER_SIDECAR - 1}
      local body = '{"run":"${prefix}' .. run .. '","step":"' .. (sent < ${
      RUNS_PER_SIDECAR - 1
    } and "claim" or "note") .. '"}'
      return wrk.format("POST", "/runs/advance", {Authorization = "Bearer ${secret}"}, body)
    end`,
  );
  const args = ["-t1", `-c${CONNECTIONS}`, `-d${SECS}s`, "--timeout", "10s", "-s", script, url];
  const report = new TextDecoder().decode((await new Deno.Command(wrk, { args }).output()).stdout);
  if (/Non-2xx|Socket errors/.test(report)) throw new Error(`${url} did not take every step:\n${report}`);
  return Number(/Requests\/sec:\s*([\d.]+)/.exec(report)?.[1]);
}

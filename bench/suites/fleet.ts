import { openGate } from "../../app/open_gate.ts";
import { ensure } from "../../gate/controls/leases.ts";
import { findPostgres, type PostgresServer, startPostgres } from "../../tests/postgres_server.ts";
import { findWrk, send, type Server, startServer, TOKEN } from "../http_load.ts";
import { HEDDLE, median, medianMs, reportFigure, reportRatio, runOk, scratch } from "../measure.ts";

const CONNECTIONS = 64;
const AGENTS = 1000;
const SECS = 3;
const ROUNDS = 3;

/** One admission as a program without batching would commit it: a lease read, and two records added to the chain. */
function pgbenchScript({ chained, recordBytes }: { chained: boolean; recordBytes: number }): string {
  const seq = chained ? "coalesce((SELECT max(seq) FROM evidence), 0) + 2" : "-nextval('unchained')";
  return `\\set agent random(1, ${AGENTS})
    \\startpipeline
    BEGIN;
    ${chained ? "LOCK TABLE format IN EXCLUSIVE MODE;" : ""}
    SELECT clock_timestamp(), (SELECT cid FROM evidence ORDER BY seq DESC LIMIT 1),
      (SELECT json FROM state WHERE kind = 'gate' AND id = 'gate'),
      (SELECT json FROM state WHERE kind = 'lease' AND id = 'agent-' || :agent);
    \\endpipeline
    \\startpipeline
    INSERT INTO evidence VALUES (${seq}, 'agent-' || :agent, repeat('c', 71), repeat('x', ${recordBytes}));
    COMMIT;
    \\endpipeline
  `;
}

/** Sidecars on one PostgreSQL server, beside pgbench doing the same reads and writes with no HTTP and no rules. */
export default async function fleet(): Promise<void> {
  const wrk = findWrk();
  if (findPostgres() === undefined) return console.log("  skipped: PostgreSQL is missing (apt install postgresql)");
  if (wrk === undefined) return;
  using home = scratch();
  await using stack = new AsyncDisposableStack();
  const server = stack.use(await startPostgres());
  const env = { HEDDLE_HOME: home.dir, HEDDLE_STORE: server.url, DEADBOLT_TOKEN: TOKEN };
  await addAgents(server.url);
  await addAgents(`${server.url}?schema=theirs`);
  const sidecars: Server[] = [];
  while (sidecars.length < 3) {
    sidecars.push(stack.use(await startServer((address) => [HEDDLE, "gate", "serve", "--bind", address], env)));
  }
  const [first] = sidecars;
  const admit = () => send({ url: `${first?.url}/admit`, body: { agent_id: "agent-1", tool: "read" } });
  await admit();
  const recordBytes = Number(await server.sql("SELECT length(lines) FROM heddle.evidence ORDER BY seq DESC LIMIT 1"));
  await server.sql("CREATE SEQUENCE theirs.unchained");

  const load = (count: number, connections = CONNECTIONS) => () =>
    admitsPerSec(sidecars.slice(0, count), { wrk, dir: home.dir, connections });
  const rates = await medianRates({
    one: load(1),
    chained: () => pgbench(server, pgbenchScript({ chained: true, recordBytes })),
    unchained: () => pgbench(server, pgbenchScript({ chained: false, recordBytes })),
    three: load(3),
    threeUnbatched: load(3, 1),
  });
  const beside = (theirs: string) => ({
    ours: rates.get("one") ?? NaN,
    theirs: rates.get(theirs) ?? NaN,
    unit: "a second",
  });
  reportRatio(`one sidecar at ${CONNECTIONS} connections, beside pgbench`, beside("chained"), { atLeast: 3 });
  reportRatio("the same, beside pgbench with no lock and so no chain", beside("unchained"));
  reportFigure(`three sidecars at ${CONNECTIONS} each`, { value: rates.get("three") ?? NaN, unit: "a second" });
  reportFigure("three sidecars at 1 each, so one admission a commit", {
    value: rates.get("threeUnbatched") ?? NaN,
    unit: "a second",
  });
  await reportEvidence(server);

  reportFigure("one admission on an idle sidecar", { value: (await medianMs({ admit }, 501)).admit, unit: "ms" });
  const command = (store: string) => () =>
    runOk([HEDDLE, "gate", "ensure", "--agent", "a"], { ...env, HEDDLE_STORE: store });
  const { ours, theirs } = await medianMs({ ours: command(server.url), theirs: command("") }, 11);
  reportRatio("a whole command, beside the same on SQLite", { ours, theirs, unit: "ms" });
}

async function addAgents(storeUrl: string): Promise<void> {
  await using gate = await openGate({ storeUrl });
  await gate.control((ledger) => {
    for (let n = 1; n <= AGENTS; n++) ensure(ledger, `agent-${n}`, { idleSecs: "none", defaultTools: ["read"] });
  });
}

/** Runs each load in turn, round after round, so that noise falls on all alike. The first round warms up. */
async function medianRates(loads: Record<string, () => Promise<number>>): Promise<Map<string, number>> {
  const rates = new Map(Object.keys(loads).map((name) => [name, new Array<number>()]));
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [name, load] of Object.entries(loads)) rates.get(name)?.push(await load());
  }
  return new Map([...rates].map(([name, each]) => [name, median(each.slice(1))]));
}

/** Loads some sidecars at once, each request for another agent, and gives their replies a second in all. */
async function admitsPerSec(
  sidecars: readonly Server[],
  { wrk, dir, connections }: { wrk: string; dir: string; connections: number },
): Promise<number> {
  Deno.writeTextFileSync(
    `${dir}/admit.lua`,
    `local requests = {}
    function init()
      for n = 1, ${AGENTS} do
        local body = '{"agent_id":"agent-' .. n .. '","tool":"read"}'
        requests[n] = wrk.format("POST", "/admit", {["x-deadbolt-token"] = "${TOKEN}"}, body)
      end
    end
    function request() return requests[math.random(${AGENTS})] end`,
  );
  const rates = await Promise.all(sidecars.map(async ({ url }) => {
    const args = ["-t1", `-c${connections}`, `-d${SECS}s`, "-s", `${dir}/admit.lua`, url];
    const report = new TextDecoder().decode((await new Deno.Command(wrk, { args }).output()).stdout);
    // A denial is a 200 on this route, and one for a failing store would be quick.
    const metrics = await (await fetch(`${url}/metrics`, { headers: { "x-deadbolt-token": TOKEN } })).text();
    if (/Non-2xx|Socket errors/.test(report) || /code="(?!ok)\w+"\} [1-9]/.test(metrics)) {
      throw new Error(`${url} did not allow every call:\n${report}${metrics}`);
    }
    return Number(/Requests\/sec:\s*([\d.]+)/.exec(report)?.[1]);
  }));
  return rates.reduce((sum, rate) => sum + rate);
}

async function pgbench(server: PostgresServer, script: string): Promise<number> {
  server.writeFile("script.sql", script);
  const url = `${server.url}?options=-csearch_path%3Dtheirs%20-cenable_seqscan%3Doff`;
  const report = await server.run("pgbench", "-n", "-Mprepared", `-c${CONNECTIONS}`, `-T${SECS}`, "-fscript.sql", url);
  return Number(/tps = ([\d.]+)/.exec(report)?.[1]);
}

async function reportEvidence(server: PostgresServer): Promise<void> {
  const bytes = await server.sql(
    "SELECT pg_total_relation_size('heddle.evidence') / (max(seq) / 2) FROM heddle.evidence",
  );
  reportFigure("disk for one admission's evidence", { value: Number(bytes), unit: "bytes" });
}
